//! Recognises handwritten digits with a compiled model. In models/example:
//!
//!     tensorc compile digits.onnx -o out/libdigits.a
//!     rustc --edition 2021 -L out rust/main.rs -o out/digits && out/digits held_out.txt

use std::error::Error;
use std::ffi::{c_void, CStr};
use std::os::raw::c_char;
use std::{env, fs, ptr, slice};

// What this program needs of digits.h. `Model` and `Functions` go on after these fields.
const ABI_VERSION: u64 = 1;
const F32: i32 = 1;
type Context = *mut c_void;

#[repr(C)]
struct Tensor {
    data: *const c_void,
    element_type: i32,
    rank: i32,
    shape: [i64; 16],
    strides: *const i64,
    flags: u64,
}

#[repr(C)]
struct Model {
    struct_size: usize,
    abi_version: u64,
    functions: &'static Functions,
}

#[repr(C)]
struct Functions {
    struct_size: usize,
    create: unsafe extern "C" fn(*const Model, *const c_void, *mut Context) -> i32,
    destroy: unsafe extern "C" fn(Context),
    error: unsafe extern "C" fn(Context) -> *const c_char,
    query: *const c_void,
    run: unsafe extern "C" fn(Context, *const Tensor, usize, *mut Tensor, usize) -> i32,
}

#[link(name = "digits")]
extern "C" {
    fn digits_model() -> *const Model;
}

fn tensor(data: *const c_void, sizes: &[i64]) -> Tensor {
    let mut shape = [0; 16];
    shape[..sizes.len()].copy_from_slice(sizes);
    let (rank, strides) = (sizes.len() as i32, ptr::null());
    Tensor { data, element_type: F32, rank, shape, strides, flags: 0 }
}

/// The probability of each digit, for each image of 64 pixels.
fn classify(pixels: &[f32]) -> Result<Vec<[f32; 10]>, String> {
    let count = pixels.len() / 64;
    let input = tensor(pixels.as_ptr().cast(), &[count as i64, 1, 8, 8]);
    let mut output = tensor(ptr::null(), &[]); // With no data, it is placed in the context.
    unsafe {
        let model = digits_model();
        assert_eq!((*model).abi_version, ABI_VERSION);
        let (calls, mut context) = ((*model).functions, ptr::null_mut());
        let status = (calls.create)(model, ptr::null(), &mut context);
        if status != 0 {
            return Err(format!("cannot make a context: status {status}"));
        }
        let result = match (calls.run)(context, &input, 1, &mut output, 1) {
            0 => Ok(slice::from_raw_parts(output.data.cast(), count).to_vec()),
            _ => Err(CStr::from_ptr((calls.error)(context)).to_string_lossy().into_owned()),
        };
        (calls.destroy)(context);
        result
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let text = fs::read_to_string(env::args().nth(1).ok_or("usage: digits held_out.txt")?)?;
    // Each line holds a digit, then its pixels as the letters a (blank) to q (full).
    let (mut labels, mut pixels) = (Vec::new(), Vec::new());
    for (label, letters) in text.lines().filter_map(|line| line.split_once(' ')) {
        labels.push(label.parse::<usize>()?);
        pixels.extend(letters.bytes().map(|letter| f32::from(letter - b'a') / 16.0));
    }
    let correct = (classify(&pixels)?.iter().zip(&labels))
        .filter(|(probabilities, &label)| probabilities.iter().all(|&p| p <= probabilities[label]))
        .count();
    println!("{correct} of {} held-out digits are right", labels.len());
    Ok(())
}
