//! The `yql` binary.

#[global_allocator]
static ALLOCATOR: yql::shell::Allocator = yql::shell::Allocator;

fn main() {
    yql::shell::main()
}
