//! What an LSTM does after its linear layer.

use crate::form::Form;

/// One step: from the four gates, in PyTorch's order, it updates `cell` and sets `output`.
pub fn step(form: Form, gates: &[f32], cell: &mut [f32], output: &mut [f32]) {
    let width = cell.len();
    form.vectorize(
        #[inline(always)]
        |math| {
            let gate = |index: usize| &gates[index * width..][..width];
            let (input, forget, candidate, open) = (gate(0), gate(1), gate(2), gate(3));
            let (cell, output) = (&mut cell[..width], &mut output[..width]);
            for at in 0..width {
                cell[at] =
                    math.sigmoid(forget[at]) * cell[at] + math.sigmoid(input[at]) * math.tanh(candidate[at]);
                output[at] = math.sigmoid(open[at]) * math.tanh(cell[at]);
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, noise};

    #[test]
    fn the_gates_are_in_pytorchs_order() {
        let (gates, cell) = (noise(1, 4 * 37), noise(2, 37));
        let open = |gate: usize, at: usize| 1.0 / (1.0 + (-gates[gate * 37 + at]).exp());
        let output = |at: usize| {
            open(3, at) * (open(1, at) * cell[at] + open(0, at) * gates[2 * 37 + at].tanh()).tanh()
        };
        let exact: Vec<_> = (0..37).map(output).collect();
        assert_close(&exact, 1e-4, "a step", |cpu, out| step(cpu.form, &gates, &mut cell.clone(), out));
    }
}
