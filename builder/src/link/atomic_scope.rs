//! Widens `core`'s atomic read-modify-writes to the whole system, as its loads and stores are.
//!
//! Both back ends write them with no scope, which means this GPU alone. They expand narrow atomics
//! into loops only as they write PTX, so this works on the text.

const ORDERINGS: &[&str] = &["relaxed", "acquire", "release", "acq_rel"];
/// Nothing outside the GPU reaches shared memory.
const NEEDS_NO_SCOPE: &[&str] = &["cta", "cluster", "gpu", "sys", "shared"];

pub(super) fn widen(ptx: &str) -> String {
    let mut widened = String::with_capacity(ptx.len());
    let mut is_inline = false;
    for line in ptx.split_inclusive('\n') {
        match line.trim() {
            "// begin inline asm" => is_inline = true,
            "// end inline asm" => is_inline = false,
            _ => {}
        }
        match scope_position(line).filter(|_| !is_inline) {
            Some(at) => widened.extend([&line[..at], "sys.", &line[at..]]),
            None => widened.push_str(line),
        }
    }
    widened
}

/// Where the scope is missing, if `line` is an atomic.
fn scope_position(line: &str) -> Option<usize> {
    let mut rest = line.strip_prefix("\tatom.")?;
    let mut modifiers = rest.split_whitespace().next()?.split(['.', ':']);
    if modifiers.any(|modifier| NEEDS_NO_SCOPE.contains(&modifier)) {
        return None;
    }
    if let Some((first, others)) = rest.split_once('.')
        && ORDERINGS.contains(&first)
    {
        rest = others;
    }
    Some(line.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use super::widen;

    #[test]
    fn the_scope_follows_the_ordering() {
        assert_eq!(
            widen(
                "\tatom.global.add.u32 \t%r1, [%rd1], 1;\n\tatom.acquire.cas.b32 \t%r1, [x], 1, 2;"
            ),
            "\tatom.sys.global.add.u32 \t%r1, [%rd1], 1;\n\tatom.acquire.sys.cas.b32 \t%r1, [x], 1, 2;"
        );
    }

    #[test]
    fn a_chosen_scope_stays() {
        for ptx in [
            "\tatom.relaxed.cta.add.u32 \t%r1, [%rd1], 1;\n",
            "\tatom.shared.add.u32 \t%r1, [%rd1], 1;\n",
            "\t// begin inline asm\n\tatom.add.u32 %r1, [%rd1], 1;\n\t// end inline asm\n",
        ] {
            assert_eq!(widen(ptx), ptx);
        }
    }
}
