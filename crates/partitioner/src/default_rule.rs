use crate::AnyPartitioner;

/// Spark's choice of partitioner for a by-key operator that was given none.
///
/// `inputs` has each input's partition count and partitioner. The default count is
/// `default_parallelism`, else the largest of those counts. The first partitioner with the most
/// partitions is reused if it has more than a tenth of the largest input's partitions, or at least
/// the default count. Otherwise the choice is a hash partitioner with the default count.
pub fn default_partitioner(
    inputs: &[(usize, Option<AnyPartitioner>)],
    default_parallelism: Option<usize>,
) -> AnyPartitioner {
    let largest = inputs.iter().map(|(partitions, _)| *partitions).max().unwrap_or(0);
    let default_count = default_parallelism.unwrap_or(largest);
    inputs
        .iter()
        .filter_map(|(_, partitioner)| partitioner.as_ref())
        .filter(|partitioner| partitioner.num_partitions() > 0)
        .rev() // `max_by_key` keeps the last of equals.
        .max_by_key(|partitioner| partitioner.num_partitions())
        .filter(|best| {
            best.num_partitions() > largest / 10 || best.num_partitions() >= default_count
        })
        .map_or_else(|| AnyPartitioner::hash(default_count), Clone::clone)
}
