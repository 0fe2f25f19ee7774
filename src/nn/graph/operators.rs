//! Standard operators, as functions.

use super::{Attribute, Element, Graph, Value};

/// The end of a slice that runs to the end of its axis.
const END: i64 = i64::MAX;

impl Graph {
    pub fn cast(&self, x: Value, to: Element) -> Value {
        if x.element == to {
            return x;
        }
        self.node("", "Cast", &[x], &[Attribute::of_int("to", to as i64)], [to])[0]
    }

    /// In the type of `a`, as are [`Graph::sub`], [`Graph::mul`], [`Graph::div`] and [`Graph::matmul`].
    pub fn add(&self, a: Value, b: Value) -> Value {
        self.binary("Add", a, b)
    }

    pub fn sub(&self, a: Value, b: Value) -> Value {
        self.binary("Sub", a, b)
    }

    pub fn mul(&self, a: Value, b: Value) -> Value {
        self.binary("Mul", a, b)
    }

    pub fn div(&self, a: Value, b: Value) -> Value {
        self.binary("Div", a, b)
    }

    pub fn matmul(&self, a: Value, b: Value) -> Value {
        self.binary("MatMul", a, b)
    }

    fn binary(&self, op: &str, a: Value, b: Value) -> Value {
        self.op(op, &[a, self.cast(b, a.element)], &[])
    }

    pub fn sigmoid(&self, x: Value) -> Value {
        self.op("Sigmoid", &[x], &[])
    }

    pub fn tanh(&self, x: Value) -> Value {
        self.op("Tanh", &[x], &[])
    }

    /// A constant vector in the type of `like`.
    pub fn vector(&self, like: Value, data: &[f32]) -> Value {
        self.floats(like.element, &[data.len()], data)
    }

    /// In `shape`, 0 keeps a size and -1 takes what is left.
    pub fn reshape(&self, x: Value, shape: &[i64]) -> Value {
        self.op("Reshape", &[x, self.ints(shape)], &[])
    }

    pub fn transpose(&self, x: Value, order: &[i64]) -> Value {
        self.op("Transpose", &[x], &[Attribute::of_ints("perm", order)])
    }

    pub fn concat(&self, parts: &[Value], axis: i64) -> Value {
        self.op("Concat", parts, &[Attribute::of_int("axis", axis)])
    }

    /// `N` equal parts of the last axis.
    pub fn split<const N: usize>(&self, x: Value) -> [Value; N] {
        self.node("", "Split", &[x], &[Attribute::of_int("axis", -1)], [x.element; N])
    }

    /// The size of an axis at run time, as a list of one.
    pub fn size(&self, x: Value, axis: i64) -> Value {
        let bounds = [Attribute::of_int("start", axis), Attribute::of_int("end", axis + 1)];
        self.node("", "Shape", &[x], &bounds, [Element::I64])[0]
    }

    /// `start..end` of an axis, both known only at run time.
    pub fn slice(&self, x: Value, axis: i64, start: Value, end: Value) -> Value {
        self.op("Slice", &[x, start, end, self.ints(&[axis])], &[])
    }

    /// The `index`th run of `width` elements of the last axis.
    pub fn columns(&self, x: Value, index: usize, width: usize) -> Value {
        let start = (index * width) as i64;
        self.slice(x, -1, self.ints(&[start]), self.ints(&[start + width as i64]))
    }

    /// Every `step`th element of an axis from `start` on, leaving out the last `spare`.
    pub fn every(&self, x: Value, axis: i64, start: usize, spare: usize, step: usize) -> Value {
        let end = if spare == 0 { END } else { -(spare as i64) };
        let [start, end, axis, step] = [start as i64, end, axis, step as i64].map(|n| self.ints(&[n]));
        self.op("Slice", &[x, start, end, axis, step], &[])
    }

    /// Adds zeros before and after one axis of the `rank` that `x` has.
    pub fn pad(&self, x: Value, rank: usize, axis: usize, [before, after]: [usize; 2]) -> Value {
        let mut pads = vec![0; 2 * rank];
        (pads[axis], pads[rank + axis]) = (before as i64, after as i64);
        self.op("Pad", &[x, self.ints(&pads)], &[])
    }

    /// The mean along an axis, which is kept with size one.
    pub fn mean(&self, x: Value, axis: i64) -> Value {
        self.op("ReduceMean", &[x], &[Attribute::of_ints("axes", &[axis])])
    }

    /// The entries at `indices` along an axis.
    pub fn gather_along(&self, x: Value, axis: i64, indices: Value) -> Value {
        self.op("Gather", &[x, indices], &[Attribute::of_int("axis", axis)])
    }
}
