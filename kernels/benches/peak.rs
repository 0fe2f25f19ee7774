//! Times the kernels on one core, in Parakeet v3's shapes, beside that core's peak for the same instructions.
//!
//! `cargo bench --package transcribe-kernels [-- WORD]` times every form but the plain one, or the one that
//! `TRANSCRIBE_KERNELS` names. With a word, it times only the kernels whose names have it.

use std::hint::black_box;
use std::time::Instant;

use transcribe_kernels::attention::{Attention, Positions};
use transcribe_kernels::causal::CausalAttention;
use transcribe_kernels::linear::{Chain, Dense};
use transcribe_kernels::subsampling::Subsampling;
use transcribe_kernels::{Activation, Bits, Cpu, Form, Norm};

/// Cases take turns, and the best round counts, since a shared core is often slowed by its neighbours.
const ROUNDS: usize = 15;
const FRAMES: usize = 1500;
const WIDTH: usize = 1024;
const HEADS: usize = 8;
/// The rows that linear layers are timed on: a few bands.
const ROWS: usize = 384;

struct Case {
    name: String,
    /// The products that the result needs, in 8 bits and in 16.
    products: [usize; 2],
    run: Box<dyn FnMut(Cpu)>,
}

fn noise(count: usize) -> Vec<f32> {
    (0..count as u32)
        .map(|at| (at.wrapping_mul(at).wrapping_mul(0x9E37_79B9) >> 8) as f32 / 8_388_608.0 - 1.0)
        .collect()
}

fn layer(
    form: Form,
    bits: Bits,
    [inputs, outputs]: [usize; 2],
    activation: Activation,
    norm: bool,
) -> Vec<u32> {
    let (weight, bias, gain) = (noise(inputs * outputs), noise(outputs), vec![0.1; inputs]);
    let norm = norm.then_some(Norm { is_centred: true, epsilon: 1e-5, gain: &gain, shift: &gain });
    Dense { weight: &weight, bias: &bias, norm, activation }.pack(form, bits, &[]).to_vec()
}

/// The words on a cache line, as they are in a mapped file.
fn aligned(words: &[u32]) -> transcribe_kernels::Buffer<u32> {
    let mut buffer = transcribe_kernels::Buffer::zeros(words.len());
    buffer.copy_from_slice(words);
    buffer
}

fn chain(form: Form, name: &str, bits: Bits, rows: usize, layers: &[([usize; 2], Activation)]) -> Case {
    let packed = layers.iter().enumerate().flat_map(|(index, it)| layer(form, bits, it.0, it.1, index == 0));
    let (words, x) = (aligned(&packed.collect::<Vec<_>>()), noise(rows * layers[0].0[0]));
    let mut out = vec![0.0; rows * Chain::read(&words).unwrap().outputs()];
    let count = rows * layers.iter().map(|([inputs, outputs], _)| inputs * outputs).sum::<usize>();
    Case {
        name: format!("{name}, {rows} rows"),
        products: if bits == Bits::Eight { [count, 0] } else { [0, count] },
        run: Box::new(move |cpu| Chain::read(&words).unwrap().run(cpu, &x, None, black_box(&mut out))),
    }
}

fn attention(form: Form) -> Case {
    let words = aligned(&Positions::pack(form, &noise(2 * FRAMES * WIDTH), &noise(WIDTH), HEADS, &[]));
    let (qkv, mut out) = (noise(FRAMES * 3 * WIDTH), vec![0.0; FRAMES * WIDTH]);
    let run = move |cpu: Cpu| {
        let positions = Positions::read(&words, HEADS, WIDTH / HEADS, FRAMES);
        Attention { qkv: &qkv, positions, width: WIDTH, heads: HEADS }.run(cpu, black_box(&mut out));
    };
    let each = FRAMES * FRAMES * WIDTH;
    Case { name: "Attention, 120 s".into(), products: [2 * each, each], run: Box::new(run) }
}

/// A pass of SmolLM2-135M.
fn causal_attention() -> Case {
    let (tokens, known, size, group, heads) = (512, 1024, 64, 3, 3);
    let (queries, own, past) =
        (noise(tokens * heads * group * size), noise(tokens * heads * size), noise(known * heads * size));
    let (products, mut out) = ([0, queries.len() * (2 * known + tokens)], queries.clone());
    let run = move |cpu: Cpu| {
        CausalAttention { queries: &queries, own: [&own; 2], past: [&past; 2], tokens, size, group, heads }
            .run_rounded(cpu, black_box(&mut out))
    };
    Case { name: format!("Causal attention, {tokens} tokens after {known}"), products, run: Box::new(run) }
}

fn subsampling(form: Form) -> Case {
    let pointwise = layer(form, Bits::Sixteen, [256, 256], Activation::Relu, false);
    let projection = layer(form, Bits::Sixteen, [4096, WIDTH], Activation::None, false);
    let (taps, words) = (noise(30 * 256), aligned(&[&pointwise[..], &pointwise, &projection].concat()));
    let (features, mut out) = (noise(ROWS * 8 * 128), vec![0.0; ROWS * WIDTH]);
    let run = move |cpu: Cpu| {
        Subsampling::read(&taps, &words, 128).unwrap().run(cpu, &features, black_box(&mut out))
    };
    let products = [0, ROWS * (80 * 256 * 256 + 4096 * WIDTH)];
    Case { name: format!("Subsampling, {ROWS} frames"), products, run: Box::new(run) }
}

fn cases(form: Form) -> Vec<Case> {
    let feed_forward = [([WIDTH, 4 * WIDTH], Activation::Silu), ([4 * WIDTH, WIDTH], Activation::None)];
    vec![
        chain(form, "Feed-forward module", Bits::Eight, ROWS, &feed_forward),
        chain(form, "Queries, keys and values", Bits::Eight, ROWS, &[([WIDTH, 3 * WIDTH], Activation::None)]),
        chain(form, "Gated pointwise layer", Bits::Eight, ROWS, &[([WIDTH, 2 * WIDTH], Activation::Glu)]),
        chain(form, "Square layer", Bits::Eight, ROWS, &[([WIDTH, WIDTH], Activation::None)]),
        chain(form, "Feed-forward module in 16 bits", Bits::Sixteen, ROWS, &feed_forward),
        chain(form, "Joint network", Bits::Eight, 4, &[([640, 8198], Activation::None)]),
        attention(form),
        causal_attention(),
        subsampling(form),
    ]
}

/// Products a second when `$instructions`, which make `$products`, run on registers alone, once for each of twelve sums `\i`.
macro_rules! peak {
    ($products:expr, $($instructions:literal),+) => {{
        const TURNS: usize = 300_000;
        let start = Instant::now();
        // SAFETY: the form was found on this CPU, and the loop touches only registers that a call may overwrite.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!(
                "2:", ".irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11", $($instructions),+, ".endr", "dec rax", "jnz 2b",
                inout("rax") TURNS => _, clobber_abi("sysv64"),
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!(
                ".arch_extension dotprod",
                "2:", ".irp i, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27", $($instructions),+, ".endr",
                "subs x0, x0, 1", "b.ne 2b",
                inout("x0") TURNS => _, clobber_abi("C"),
            );
        }
        (TURNS * 12 * $products) as f64 / start.elapsed().as_secs_f64()
    }};
}

/// In 8 bits and in 16. AMX is given the peak of VNNI, which it should pass.
fn peaks(form: Form) -> [f64; 2] {
    match form.name() {
        #[cfg(target_arch = "x86_64")]
        "ssse3" => [
            peak!(16, "movdqa xmm12, xmm14", "pmaddubsw xmm12, xmm15", r"paddw xmm\i, xmm12"),
            peak!(8, "movdqa xmm12, xmm14", "pmaddwd xmm12, xmm15", r"paddd xmm\i, xmm12"),
        ],
        #[cfg(target_arch = "x86_64")]
        "avx2" => [
            peak!(32, "vpmaddubsw ymm12, ymm14, ymm15", r"vpaddw ymm\i, ymm\i, ymm12"),
            peak!(16, "vpmaddwd ymm12, ymm14, ymm15", r"vpaddd ymm\i, ymm\i, ymm12"),
        ],
        #[cfg(target_arch = "x86_64")]
        "avx512" => [
            peak!(64, "vpmaddubsw zmm12, zmm14, zmm15", r"vpaddw zmm\i, zmm\i, zmm12"),
            peak!(32, "vpmaddwd zmm12, zmm14, zmm15", r"vpaddd zmm\i, zmm\i, zmm12"),
        ],
        #[cfg(target_arch = "x86_64")]
        "avx-vnni" => [
            peak!(32, r"{{vex}} vpdpbusd ymm\i, ymm14, ymm15"),
            peak!(16, r"{{vex}} vpdpwssd ymm\i, ymm14, ymm15"),
        ],
        #[cfg(target_arch = "x86_64")]
        "avx512-vnni" | "amx" => {
            [peak!(64, r"vpdpbusd zmm\i, zmm14, zmm15"), peak!(32, r"vpdpwssd zmm\i, zmm14, zmm15")]
        }
        #[cfg(target_arch = "aarch64")]
        "neon-dot" => {
            [peak!(16, r"sdot v\i\().4s, v0.16b, v1.16b"), peak!(4, r"smlal v\i\().4s, v0.4h, v1.4h")]
        }
        #[cfg(target_arch = "aarch64")]
        "neon" => [
            peak!(
                16,
                "smull v2.8h, v0.8b, v1.8b",
                "smull2 v3.8h, v0.16b, v1.16b",
                "addp v2.8h, v2.8h, v3.8h",
                r"sadalp v\i\().4s, v2.8h"
            ),
            peak!(4, r"smlal v\i\().4s, v0.4h, v1.4h"),
        ],
        _ => [f64::NAN; 2],
    }
}

fn main() {
    let word = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let forms: Vec<_> = match std::env::var_os(Form::VARIABLE) {
        Some(_) => vec![Form::chosen().unwrap()],
        None => Form::available().filter(|form| form.name() != "plain").collect(),
    };
    for form in forms {
        let mut cases = cases(form);
        cases.retain(|case| case.name.contains(&word));
        let (mut best, mut seconds) = ([0.0_f64; 2], vec![f64::MAX; cases.len()]);
        for _ in 0..ROUNDS {
            for (case, seconds) in cases.iter_mut().zip(&mut seconds) {
                best.iter_mut().zip(peaks(form)).for_each(|(best, peak)| *best = best.max(peak));
                let start = Instant::now();
                (case.run)(Cpu::alone(form));
                *seconds = seconds.min(start.elapsed().as_secs_f64());
            }
        }
        let [bytes, words] = best.map(|peak| peak / 1e9);
        println!(
            "\n{}: peaks of {bytes:.0} billion products a second in 8 bits, and {words:.0} in 16\n",
            form.name()
        );
        println!(
            "| Kernel | ms | Billion products a second | Share of the peak |\n| --- | --- | --- | --- |"
        );
        for (Case { name, products, .. }, seconds) in cases.iter().zip(seconds) {
            let at_peak = products[0] as f64 / best[0] + products[1] as f64 / best[1];
            let rate = (products[0] + products[1]) as f64 / seconds / 1e9;
            println!("| {name} | {:.2} | {rate:.0} | {:.0}% |", 1e3 * seconds, 100.0 * at_peak / seconds);
        }
    }
}
