//! A state dictionary's pickle, read as data.
//!
//! A pickle is a program for a stack machine that may call anything. This machine calls nothing: it knows
//! the few names that describe tensors and refuses the rest. Values live in one flat list and refer to each
//! other by position, so nesting costs no recursion and sharing costs no copies.

use std::collections::HashMap;

use super::layout::Element;

/// A tensor takes about 35 steps.
const MAX_STEPS: usize = 2_000_000;
const MAX_TEXT: usize = 1024;
const MAX_AXES: usize = 8;
const MAX_TENSORS: usize = 50_000;

const MALFORMED: &str = "is malformed; fetch the model again";

/// Fails with the rest of a sentence about the pickle.
type Result<T> = std::result::Result<T, String>;

/// A tensor as a window on a storage. Offset and strides count elements.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct View<'a> {
    pub storage: &'a str,
    pub element: Element,
    pub offset: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
}

/// A position in [`Machine::values`].
type Id = usize;

enum Value<'a> {
    /// None, a boolean or a float: nothing that describes a tensor.
    Ignored,
    Integer(i64),
    Text(&'a str),
    /// A tuple or a list.
    Sequence(Vec<Id>),
    /// Keys and values in turn.
    Dictionary(Vec<Id>),
    Global(Global<'a>),
    Storage {
        class: &'a str,
        key: &'a str,
    },
    Tensor(Box<View<'a>>),
}

#[derive(Clone, Copy)]
enum Global<'a> {
    OrderedDict,
    RebuildTensor,
    RebuildParameter,
    StorageClass(&'a str),
}

/// The named tensors of a pickled state dictionary.
pub(super) fn tensors(pickle: &[u8]) -> Result<Vec<(&str, View<'_>)>> {
    let mut machine = Machine { input: pickle, ..Machine::default() };
    let root = machine.run()?;
    let Value::Dictionary(items) = &machine.values[root] else {
        return Err("is not a dictionary of tensors".into());
    };
    if items.len() / 2 > MAX_TENSORS {
        return Err(format!("is over the limit of {MAX_TENSORS} tensors"));
    }
    let named = |&[key, value]: &[Id; 2]| match (&machine.values[key], &machine.values[value]) {
        (Value::Text(name), Value::Tensor(view)) => Some((*name, View::clone(view))),
        _ => None,
    };
    Ok(items.as_chunks().0.iter().filter_map(named).collect())
}

#[derive(Default)]
struct Machine<'a> {
    input: &'a [u8],
    values: Vec<Value<'a>>,
    stack: Vec<Id>,
    /// The stack's height at each open MARK.
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

impl<'a> Machine<'a> {
    fn run(&mut self) -> Result<Id> {
        for _ in 0..MAX_STEPS {
            match self.take(1)?[0] {
                // STOP
                b'.' => return self.pop(),
                opcode => self.step(opcode)?,
            }
        }
        Err(format!("is over the limit of {MAX_STEPS} steps"))
    }

    /// Each branch is headed by its opcodes' names in Python's `pickletools`.
    fn step(&mut self, opcode: u8) -> Result<()> {
        let value = match opcode {
            // PROTO, FRAME
            0x80 => return self.take(1).map(drop),
            0x95 => return self.take(8).map(drop),
            // MARK
            b'(' => {
                self.marks.push(self.stack.len());
                return Ok(());
            }
            // BINPUT, LONG_BINPUT, MEMOIZE
            b'q' => return self.unsigned(1).and_then(|slot| self.remember(slot)),
            b'r' => return self.unsigned(4).and_then(|slot| self.remember(slot)),
            0x94 => return self.remember(self.memo.len()),
            // BINGET, LONG_BINGET
            b'h' => return self.unsigned(1).and_then(|slot| self.recall(slot)),
            b'j' => return self.unsigned(4).and_then(|slot| self.recall(slot)),
            // APPEND, SETITEM, APPENDS and SETITEMS
            b'a' => return self.last(1).and_then(|items| self.extend(items)),
            b's' => return self.last(2).and_then(|items| self.extend(items)),
            b'e' | b'u' => return self.marked().and_then(|items| self.extend(items)),
            // BUILD sets attributes. A state dictionary's only one holds its modules' version numbers.
            b'b' => return self.pop().map(drop),
            // NONE, NEWTRUE, NEWFALSE, BINFLOAT
            b'N' | 0x88 | 0x89 => Value::Ignored,
            b'G' => self.take(8).map(|_| Value::Ignored)?,
            // BININT1, BININT2, BININT, LONG1
            b'K' => Value::Integer(self.unsigned(1)? as i64),
            b'M' => Value::Integer(self.unsigned(2)? as i64),
            b'J' => self.signed(4)?,
            0x8a => self.unsigned(1).and_then(|width| self.signed(width))?,
            // SHORT_BINUNICODE, BINUNICODE
            0x8c => Value::Text(self.unsigned(1).and_then(|length| self.text(length))?),
            b'X' => Value::Text(self.unsigned(4).and_then(|length| self.text(length))?),
            // EMPTY_DICT, EMPTY_TUPLE and EMPTY_LIST, TUPLE, TUPLE1 to TUPLE3
            b'}' => Value::Dictionary(Vec::new()),
            b')' | b']' => Value::Sequence(Vec::new()),
            b't' => Value::Sequence(self.marked()?),
            0x85..=0x87 => Value::Sequence(self.last(usize::from(opcode - 0x84))?),
            // GLOBAL, STACK_GLOBAL
            b'c' => global(self.line()?, self.line()?)?,
            0x93 => {
                let (name, module) = (self.pop()?, self.pop()?);
                global(self.as_text(module)?, self.as_text(name)?)?
            }
            // BINPERSID
            b'Q' => self.pop().and_then(|id| self.storage(id))?,
            // REDUCE
            b'R' => {
                let (arguments, callable) = (self.pop()?, self.pop()?);
                self.reduce(callable, arguments)?
            }
            _ => return Err(format!("uses opcode {opcode:#04x}, which plain weights do not need")),
        };
        self.stack.push(self.values.len());
        self.values.push(value);
        Ok(())
    }

    /// A storage is named by `("storage", class, key, device, length)`.
    fn storage(&self, id: Id) -> Result<Value<'a>> {
        let &[_, class, key, ..] = self.as_sequence(id)? else { return Err(MALFORMED.into()) };
        let Value::Global(Global::StorageClass(class)) = self.values[class] else {
            return Err(MALFORMED.into());
        };
        Ok(Value::Storage { class, key: self.as_text(key)? })
    }

    /// Describes what the call would have made.
    fn reduce(&self, callable: Id, arguments: Id) -> Result<Value<'a>> {
        let Value::Global(callable) = self.values[callable] else { return Err(MALFORMED.into()) };
        match (callable, self.as_sequence(arguments)?) {
            (Global::OrderedDict, []) => Ok(Value::Dictionary(Vec::new())),
            (Global::RebuildParameter, &[tensor, ..]) => match &self.values[tensor] {
                Value::Tensor(view) => Ok(Value::Tensor(view.clone())),
                _ => Err(MALFORMED.into()),
            },
            (Global::RebuildTensor, &[storage, offset, shape, strides, ..]) => {
                let Value::Storage { class, key } = self.values[storage] else {
                    return Err(MALFORMED.into());
                };
                let element = match class {
                    "FloatStorage" => Element::F32,
                    "HalfStorage" => Element::F16,
                    "BFloat16Storage" => Element::Bf16,
                    _ => Element::Other(class.to_owned()),
                };
                let (offset, shape, strides) =
                    (self.as_size(offset)?, self.axes(shape)?, self.axes(strides)?);
                if shape.len() != strides.len() {
                    return Err(MALFORMED.into());
                }
                Ok(Value::Tensor(Box::new(View { storage: key, element, offset, shape, strides })))
            }
            _ => Err(MALFORMED.into()),
        }
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        Ok(self.input.split_off(..count).ok_or("is truncated; fetch the model again")?)
    }

    fn unsigned(&mut self, width: usize) -> Result<usize> {
        Ok(self.take(width)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    /// Little-endian two's complement.
    fn signed(&mut self, width: usize) -> Result<Value<'a>> {
        let bytes = self.take(width)?;
        let mut wide = [if bytes.last().is_some_and(|&byte| byte >= 0x80) { 0xff } else { 0 }; 8];
        wide.get_mut(..width).ok_or(MALFORMED)?.copy_from_slice(bytes);
        Ok(Value::Integer(i64::from_le_bytes(wide)))
    }

    fn text(&mut self, length: usize) -> Result<&'a str> {
        if length > MAX_TEXT {
            return Err(format!("has a name over the limit of {MAX_TEXT} bytes"));
        }
        std::str::from_utf8(self.take(length)?).map_err(|_| MALFORMED.into())
    }

    fn line(&mut self) -> Result<&'a str> {
        let length = self.input.iter().position(|&byte| byte == b'\n').ok_or(MALFORMED)?;
        Ok(&self.text(length + 1)?[..length])
    }

    fn pop(&mut self) -> Result<Id> {
        Ok(self.stack.pop().ok_or(MALFORMED)?)
    }

    fn last(&mut self, count: usize) -> Result<Vec<Id>> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).ok_or(MALFORMED)?))
    }

    fn marked(&mut self) -> Result<Vec<Id>> {
        let mark = self.marks.pop().ok_or(MALFORMED)?;
        self.last(self.stack.len().checked_sub(mark).ok_or(MALFORMED)?)
    }

    fn remember(&mut self, slot: usize) -> Result<()> {
        self.memo.insert(slot, *self.stack.last().ok_or(MALFORMED)?);
        Ok(())
    }

    fn recall(&mut self, slot: usize) -> Result<()> {
        self.stack.push(*self.memo.get(&slot).ok_or(MALFORMED)?);
        Ok(())
    }

    fn extend(&mut self, items: Vec<Id>) -> Result<()> {
        match &mut self.values[*self.stack.last().ok_or(MALFORMED)?] {
            Value::Sequence(list) => list.extend(items),
            Value::Dictionary(pairs) if items.len().is_multiple_of(2) => pairs.extend(items),
            _ => return Err(MALFORMED.into()),
        }
        Ok(())
    }

    fn as_text(&self, id: Id) -> Result<&'a str> {
        match self.values[id] {
            Value::Text(text) => Ok(text),
            _ => Err(MALFORMED.into()),
        }
    }

    fn as_size(&self, id: Id) -> Result<usize> {
        match self.values[id] {
            Value::Integer(value) => usize::try_from(value).map_err(|_| MALFORMED.into()),
            _ => Err(MALFORMED.into()),
        }
    }

    fn as_sequence(&self, id: Id) -> Result<&[Id]> {
        match &self.values[id] {
            Value::Sequence(items) => Ok(items),
            _ => Err(MALFORMED.into()),
        }
    }

    fn axes(&self, id: Id) -> Result<Vec<usize>> {
        match self.as_sequence(id)? {
            axes if axes.len() > MAX_AXES => Err(format!("has a tensor of more than {MAX_AXES} axes")),
            axes => axes.iter().map(|&axis| self.as_size(axis)).collect(),
        }
    }
}

fn global<'a>(module: &str, name: &'a str) -> Result<Value<'a>> {
    const ELEMENTS: [&str; 10] =
        ["Float", "Half", "BFloat16", "Double", "Long", "Int", "Short", "Char", "Byte", "Bool"];
    Ok(Value::Global(match (module, name) {
        ("collections", "OrderedDict") => Global::OrderedDict,
        ("torch._utils", "_rebuild_tensor_v2") => Global::RebuildTensor,
        ("torch._utils", "_rebuild_parameter") => Global::RebuildParameter,
        ("torch", _) if name.strip_suffix("Storage").is_some_and(|kind| ELEMENTS.contains(&kind)) => {
            Global::StorageClass(name)
        }
        _ => {
            let (module, name) = (module.escape_debug(), name.escape_debug());
            return Err(format!(
                "asks for `{module}.{name}`; only plain tensors are read, and nothing is run"
            ));
        }
    }))
}
