//! A cluster that takes only TLS, between the workers too.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rdd_engine::dask::serve_if_worker;

use crate::cluster::Cluster;
use crate::{assert_fails, python_as};

/// A certificate that is its own authority, and its key.
fn certificate(folder: &Path, name: &str) -> [PathBuf; 2] {
    let [certificate, key] = ["pem", "key"].map(|kind| folder.join(format!("{name}.{kind}")));
    let mut openssl = Command::new("openssl");
    openssl
        .args("req -x509 -newkey rsa:2048 -nodes -days 2 -subj".split(' '))
        .arg(format!("/CN={name}"));
    let made = openssl.arg("-out").arg(&certificate).arg("-keyout").arg(&key).output();
    assert!(made.expect("this test needs openssl").status.success());
    [certificate, key]
}

#[test]
fn jobs_run_over_tls_and_a_stranger_is_refused() {
    serve_if_worker();
    let folder = tempfile::tempdir().unwrap();
    let [pem, key] = certificate(folder.path(), "cluster");
    let cluster = Cluster::secured(2, &[pem.clone(), key.clone()]);
    assert!(cluster.address.starts_with("tls://"));

    let variables = [("CA_FILE", &pem), ("CLIENT__CERT", &pem), ("CLIENT__KEY", &key)]
        .map(|(name, path)| format!("DASK_DISTRIBUTED__COMM__TLS__{name}='{}'", path.display()));
    let configured = python_as(folder.path(), &format!("{} exec \"$PYTHON\"", variables.join(" ")));
    for engine in [cluster.engine().tls(&pem, &pem, &key), cluster.engine().python(configured)] {
        let sums = engine.start().unwrap().range_in(4, 0..100_000).repartition(4).sum();
        assert_eq!(sums.unwrap(), 4_999_950_000);
    }

    let [other, other_key] = certificate(folder.path(), "stranger");
    let stranger = cluster.engine().timeout(Duration::from_secs(1)).tls(&pem, other, other_key);
    assert_fails(stranger.start(), &["cannot connect to the Dask scheduler at tls://"]);
}
