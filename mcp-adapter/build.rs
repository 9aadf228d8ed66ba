fn main() {
    // The manual's pages and the journal's migrations are built in by macros that Cargo cannot watch.
    println!("cargo::rerun-if-changed=manual");
    println!("cargo::rerun-if-changed=migrations");
}
