//! Which operators run on a GPU. ONNX Runtime silently runs any other on the CPU, copying its tensors both ways.

use std::sync::LazyLock;

use super::library::GPU_VERSIONS;

/// The pinned GPU releases, the newest first.
pub(crate) const RELEASES: [&str; 2] = GPU_VERSIONS;
const TABLE: &str = include_str!("table.tsv");

/// The table's rows: domain, operator, opsets, constraints, releases.
static ROWS: LazyLock<Vec<[&str; 5]>> = LazyLock::new(|| {
    let rows = TABLE.lines().filter(|line| !line.starts_with('#'));
    rows.map(|line| line.split('\t').collect::<Vec<_>>().try_into().expect("five columns")).collect()
});

/// Whether every pinned GPU release has a CUDA kernel for `op` in a graph that imports `opset` of `domain`.
///
/// `types` binds the operator's type constraints, as in `("T", "float16")`. A constraint that the kernel does
/// not have gives false, so that a misspelt one cannot pass. The name `"*"` asks that some constraint take the type.
pub(crate) fn has_kernel(op: &str, domain: &str, opset: i64, types: &[(&str, &str)]) -> bool {
    has_kernel_in(&GPU_VERSIONS, op, domain, opset, types)
}

/// The same for some of those releases.
pub(crate) fn has_kernel_in(
    versions: &[&str],
    op: &str,
    domain: &str,
    opset: i64,
    types: &[(&str, &str)],
) -> bool {
    let domain = if domain.is_empty() { "ai.onnx" } else { domain };
    versions.iter().all(|version| {
        ROWS.iter().any(|&[row_domain, row_op, opsets, constraints, releases]| {
            (row_domain, row_op) == (domain, op)
                && releases.split(',').any(|release| release == *version)
                && covers(opsets, opset)
                && types.iter().all(|&(name, element)| allows(constraints, name, element))
        })
    })
}

/// `opsets` is `FIRST-LAST` or `FIRST-`.
fn covers(opsets: &str, opset: i64) -> bool {
    let (first, last) = opsets.split_once('-').expect("a range");
    (first.parse().expect("an opset")..=last.parse().unwrap_or(i64::MAX)).contains(&opset)
}

fn allows(constraints: &str, name: &str, element: &str) -> bool {
    let every =
        TABLE.lines().find_map(|line| line.split_once("* stands for: ")).expect("the list of types").1;
    constraints.split(' ').filter_map(|constraint| constraint.split_once('=')).any(|(found, elements)| {
        let elements = if elements == "*" { every } else { elements };
        (found == name || name == "*") && elements.split(',').any(|allowed| allowed == element)
    })
}

#[test]
fn the_table_answers_by_operator_opset_and_type() {
    type Case = (&'static str, &'static str, i64, &'static [(&'static str, &'static str)], bool);
    let cases: [Case; 13] = [
        ("Conv", "", 17, &[("T", "float16")], true),
        ("Conv", "", 17, &[("T", "int8")], false),
        ("Conv", "", 17, &[("X", "float16")], false),
        ("Cast", "ai.onnx", 17, &[("T1", "float"), ("T2", "float16")], true),
        ("Cast", "", 17, &[("T1", "float32")], false),
        ("Where", "", 17, &[("*", "float16"), ("*", "bool")], true),
        ("Where", "", 17, &[("T", "bool")], false),
        ("Gelu", "", 20, &[("T", "float16")], true),
        ("Gelu", "", 19, &[("T", "float16")], false),
        ("Gelu", "com.microsoft", 1, &[("T", "float16")], true),
        ("DynamicQuantizeMatMul", "com.microsoft", 1, &[], false),
        // Only 1.32.0 has these two.
        ("ReduceMax", "", 17, &[("T", "int8")], false),
        ("LSTM", "", 22, &[("T", "float")], false),
    ];
    for (op, domain, opset, types, expected) in cases {
        assert_eq!(has_kernel(op, domain, opset, types), expected, "{op} {opset} {types:?}");
    }
}
