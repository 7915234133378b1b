//! The sanitizer's parser of CSS calls `pow`, and nothing else needs the system's libm. With this one, each
//! hook and each launcher starts without loading that.

#[expect(unsafe_code, reason = "the linker knows it by its plain name")]
#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}

/// The calls appear only after the optimizer has dropped what seems unused.
#[used]
static KEPT: extern "C" fn(f64, f64) -> f64 = pow;
