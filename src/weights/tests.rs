use std::fs;
use std::io::{Cursor, Write};

use half::{bf16, f16};
use proptest::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use tempfile::{TempDir, tempdir};
use zip::write::SimpleFileOptions;

use super::*;
use crate::testing::seeded;

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn safetensors(tensors: &[(&str, Dtype, &[usize], Vec<u8>)]) -> Vec<u8> {
    let views = tensors
        .iter()
        .map(|(name, dtype, shape, bytes)| (*name, TensorView::new(*dtype, shape.to_vec(), bytes).unwrap()));
    safetensors::serialize(views, Some([("format".into(), "pt".into())].into())).unwrap()
}

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let dir = tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(dir.path().join(name), bytes).unwrap();
    }
    dir
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &[&str]) {
    let error = result.err().expect("it should be refused");
    assert_eq!(error.kind(), ErrorKind::Model);
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{words:?} not in: {error}");
}

#[test]
fn every_float_type_is_read_as_f32() {
    let values = [1.5, -2.0, 0.0, 0.25];
    let long: Vec<f32> = (0..300_000).map(|value| value as f32).collect();
    let file = safetensors(&[
        ("single", Dtype::F32, &[2, 2], floats(&values)),
        ("half", Dtype::F16, &[2, 2], values.iter().flat_map(|&v| f16::from_f32(v).to_le_bytes()).collect()),
        (
            "brain",
            Dtype::BF16,
            &[2, 2],
            values.iter().flat_map(|&v| bf16::from_f32(v).to_le_bytes()).collect(),
        ),
        ("long", Dtype::F32, &[300_000], floats(&long)),
    ]);
    let dir = folder(&[("model.safetensors", &file)]);
    let weights = Weights::open_folder(dir.path()).unwrap();
    for name in ["single", "half", "brain"] {
        assert_eq!(weights.shape(name).unwrap(), [2, 2]);
        assert_eq!(weights.tensor(name, &[2, 2]).unwrap().data, values);
    }
    assert_eq!(weights.tensor("long", &[300_000]).unwrap().data, long);
    assert!(weights.has("half") && !weights.has("__metadata__"));
}

#[test]
fn shards_are_found_through_their_index() {
    let dir = folder(&[
        ("model.safetensors.index.json", "\u{feff}{\"weight_map\": {\"a\": \"1\", \"b\": \"2\"}}".as_bytes()),
        ("1", &safetensors(&[("a", Dtype::F32, &[1], floats(&[1.0]))])),
        ("2", &safetensors(&[("b", Dtype::F32, &[1], floats(&[2.0]))])),
    ]);
    let weights = Weights::open_folder(dir.path()).unwrap();
    assert_eq!(["a", "b"].map(|name| weights.tensor(name, &[1]).unwrap().data[0]), [1.0, 2.0]);
    fs::remove_file(dir.path().join("2")).unwrap();
    assert_refused(Weights::open_folder(dir.path()), &["cannot read"]);
}

#[test]
fn a_bad_tensor_is_named_with_its_file() {
    let file = safetensors(&[
        ("nan", Dtype::F32, &[2], floats(&[0.0, f32::NAN])),
        ("steps", Dtype::I64, &[], vec![0; 8]),
    ]);
    let dir = folder(&[("model.safetensors", &file)]);
    let weights = Weights::open_folder(dir.path()).unwrap();
    let cases: [(_, &[usize], _); 4] =
        [("absent", &[2], "missing"), ("nan", &[3], "[2]"), ("nan", &[2], "NaN"), ("steps", &[], "I64")];
    for (name, shape, why) in cases {
        assert_refused(weights.tensor(name, shape), &["model.safetensors", name, why]);
    }
}

#[test]
fn a_bad_folder_is_refused_with_its_cause() {
    let file = safetensors(&[("a", Dtype::F32, &[2], floats(&[1.0, 2.0]))]);
    let cases: [(_, &[u8], _); 7] = [
        ("model.safetensors", &file[..file.len() - 1], "truncated"),
        ("model.safetensors", &file[..20], "truncated"),
        ("model.safetensors", b"", "truncated"),
        ("model.safetensors", b"<!DOCTYPE html><html>", "not a safetensors file"),
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        ("model.safetensors.index.json", br#"{"weight_map": {"a": "../b"}}"#, "not a file in that folder"),
        ("pytorch_model.bin", b"", "convert"),
    ];
    for (name, bytes, why) in cases {
        assert_refused(Weights::open_folder(folder(&[(name, bytes)]).path()), &[name, why]);
    }
}

#[test]
fn the_fingerprint_follows_the_file() {
    let dir = folder(&[("model.safetensors", &safetensors(&[("a", Dtype::F32, &[1], floats(&[1.0]))]))]);
    let fingerprint = |dir: &Path| Weights::open_folder(dir).unwrap().fingerprint();
    let before = fingerprint(dir.path());
    assert_eq!(before, fingerprint(&dir.path().join(".")));
    let file = fs::File::options().write(true).open(dir.path().join("model.safetensors")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_ne!(before, fingerprint(dir.path()));
}

/// A name, an offset, a shape and strides.
type Window<'a> = (&'a str, u8, &'a [u8], &'a [u8]);

/// A state dictionary of windows on the one float storage `0`.
fn state_dict(windows: &[Window]) -> Vec<u8> {
    let text = |text: &str| [&b"X"[..], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let tuple = |sizes: &[u8]| {
        [vec![b'('], sizes.iter().flat_map(|&size| [b'K', size]).collect(), vec![b't']].concat()
    };
    let mut pickle = b"\x80\x02ccollections\nOrderedDict\nq\x00)R(".to_vec();
    for (name, offset, shape, strides) in windows {
        pickle.extend(text(name));
        pickle.extend(b"ctorch._utils\n_rebuild_tensor_v2\n((");
        pickle.extend([text("storage"), b"ctorch\nFloatStorage\n".into(), text("0"), text("cpu")].concat());
        pickle.extend([b"K\x08tQK".into(), vec![*offset], tuple(shape), tuple(strides)].concat());
        pickle.extend(b"\x89h\x00)RtR");
    }
    pickle.extend(b"u}b.");
    pickle
}

/// An archive whose storage holds 0 to 7, in a zip with 64-bit sizes.
fn nemo(pickle: &[u8]) -> Vec<u8> {
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let storage = floats(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    for (name, bytes) in [("w/data.pkl", pickle), ("w/byteorder", b"little"), ("w/data/0", &storage)] {
        zip.start_file(name, options.large_file(true)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    let weights = zip.finish().unwrap().into_inner();
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in [("./model_config.yaml", &b"a: 1"[..]), ("./model_weights.ckpt", &weights)] {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, bytes).unwrap();
    }
    tar.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn open_nemo(bytes: &[u8]) -> Result<Weights> {
    let dir = folder(&[("m.nemo", bytes)]);
    Archive::open(&dir.path().join("m.nemo"))?.into_weights(str::to_uppercase)
}

#[test]
fn offsets_and_strides_are_honoured_in_plain_and_gzipped_archives() {
    let cases: [(Window, &[f32]); 5] = [
        (("offset", 2, &[2, 2], &[2, 1]), &[2.0, 3.0, 4.0, 5.0]),
        (("transposed", 0, &[3, 2], &[1, 3]), &[0.0, 3.0, 1.0, 4.0, 2.0, 5.0]),
        (("sliced", 1, &[3, 1], &[3, 9]), &[1.0, 4.0, 7.0]),
        (("expanded", 6, &[2, 2], &[0, 1]), &[6.0, 7.0, 6.0, 7.0]),
        (("scalar", 7, &[], &[]), &[7.0]),
    ];
    let plain = nemo(&state_dict(&cases.map(|case| case.0)));
    for bytes in [gzip(&plain), plain] {
        let weights = open_nemo(&bytes).unwrap();
        for ((name, _, shape, _), expected) in cases {
            let shape: Vec<_> = shape.iter().map(|&size| usize::from(size)).collect();
            assert_eq!(weights.tensor(&name.to_uppercase(), &shape).unwrap().data, expected, "{name}");
        }
    }
}

#[test]
fn a_gzipped_archive_is_not_unpacked_until_a_tensor_is_wanted() {
    let packed = gzip(&nemo(&state_dict(&[("a", 0, &[1], &[1])])));
    let weights = open_nemo(&packed[..1700]).unwrap();
    assert_eq!(weights.fingerprint().len(), 32);
    assert_refused(weights.tensor("A", &[1]), &["m.nemo", "truncated"]);
}

#[test]
fn a_bad_archive_is_refused_with_its_cause() {
    let whole = nemo(&state_dict(&[("a", 7, &[2], &[1])]));
    assert_refused(open_nemo(&whole).unwrap().tensor("A", &[2]), &["m.nemo", "`A`", "reaches past"]);
    let cases = [
        (whole[..1700].to_vec(), "truncated"),
        (whole[..1024].to_vec(), "no model_weights.ckpt"),
        (b"RIFF".to_vec(), "not a .nemo"),
        (nemo(b"\x80\x02cfractions\nFraction\n)R."), "`fractions.Fraction`"),
        (nemo(b"\x80\x04\x8c\x08datetime\x8c\x04date\x93."), "`datetime.date`"),
        (nemo(b"\x80\x02)\x81."), "opcode 0x81"),
        (nemo(b"\x80\x02]."), "not a dictionary"),
        (nemo(&[&b")"[..], &[0x85; 2_000_000]].concat()), "over the limit"),
    ];
    for (bytes, why) in cases {
        assert_refused(open_nemo(&bytes), &["m.nemo", why]);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_damaged_pickle_gives_an_error_or_whole_tensors(at in any::<prop::sample::Index>(), byte: u8) {
        let mut pickle = state_dict(&[("a", 1, &[3, 2], &[1, 3])]);
        *at.get_mut(&mut pickle) = byte;
        let read = open_nemo(&nemo(&pickle)).and_then(|weights| weights.tensor("A", &weights.shape("A")?));
        match read {
            Ok(tensor) => prop_assert_eq!(tensor.data.len(), tensor.shape.iter().product::<usize>()),
            Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Model),
        }
    }
}
