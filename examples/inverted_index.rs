//! Builds an index from each word to the documents that contain it, and searches it.

use rdd_engine::prelude::*;

const DOCUMENTS: [&str; 3] = [
    "A stage ends at a shuffle.",
    "A task runs one partition of a stage.",
    "Shuffle blocks spill to disk, and the disk is checked.",
];

fn main() -> rdd_engine::Result<()> {
    let ctx = LocalEngine::new().start()?;
    let documents = ctx.parallelize(DOCUMENTS.map(String::from)).zip_with_index();

    let mentions = documents.flat_map_into(|(text, document), out| {
        let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        out.extend(words.map(|word| (word.to_lowercase(), document)));
    });
    // A key's values keep the order of their rows, so repeats are neighbours.
    let index = mentions.group_by_key().map_values(|mut documents| {
        documents.dedup();
        documents
    });

    for (word, documents) in index.sort_by_key().collect()? {
        println!("{word}: {documents:?}");
    }
    // The index has a partitioner, so each search reads one partition.
    assert_eq!(index.lookup("shuffle")?, [[0, 2]]);
    assert_eq!(index.lookup("a")?, [[0, 1]]);
    assert!(index.lookup("cluster")?.is_empty());
    Ok(())
}

#[test]
fn gives_the_right_answer() -> rdd_engine::Result<()> {
    main()
}
