//! Rewrites the traces in `examples/`: `cargo run -p rocpd-tests --bin make-samples`.

fn main() {
    rocpd_tests::write_samples(&rocpd_tests::needs::repository().join("examples"));
}
