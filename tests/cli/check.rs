//! `olivine check`.

use serde_json::json;

use crate::support::{Run, olivine_in, write};

/// Checks two warps that run `body`, where `%out` is a buffer of 64 words and `%mine` is the
/// address of the thread's own.
fn check(body: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let ptx = format!(
        ".version 7.0\n.target sm_75\n.address_size 64
        .visible .entry k(.param .u64 out) {{
            .shared .align 4 .b8 tile[256];
            .reg .pred %p; .reg .b32 %t, %x; .reg .b64 %out, %mine;
            ld.param.u64 %out, [out];
            mov.u32 %t, %tid.x;
            mad.wide.u32 %mine, %t, 4, %out;
            {body}
            ret;
        }}"
    );
    write(&folder, "k.ptx", ptx);
    olivine_in(
        &folder,
        "check k.ptx k --grid 1 --block 64 --fuel 1000000 --json ptr:u32=zeros:64",
    )
}

#[test]
fn a_right_kernel_has_no_findings() {
    let expected: Vec<u32> = (0..64).collect();
    assert_eq!(
        check("st.u32 [%mine], %t;").json(),
        json!({ "args": [expected] })
    );
}

#[test]
fn each_kind_of_finding_exits_with_1() {
    check("st.u32 [%out], %t;").failed(1, &["race"]);
    check("st.u32 [%mine+4], %t;").failed(1, &["out of bounds"]);
    check("ld.shared.u32 %x, [tile]; st.u32 [%mine], %x;").failed(1, &["uninitialised"]);
    check("ld.u32 %x, [%out+2];").failed(1, &["misaligned"]);
    check("setp.lt.u32 %p, %t, 32; @%p bar.sync 1; @!%p bar.sync 2;").failed(1, &["barrier"]);
    check("L: ld.volatile.u32 %x, [%out]; setp.eq.u32 %p, %x, 0; @%p bra L;")
        .failed(1, &["deadlock"]);
}
