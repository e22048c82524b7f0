//! Each file in `cases/` fails to compile, with the errors beside it.

#[test]
fn misuse_is_a_compile_error() {
    trybuild::TestCases::new().compile_fail("tests/cases/*.rs");
}
