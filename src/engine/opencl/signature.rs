//! Works out what each argument of a user's kernel is to be given, from its name and declaration.
//!
//! `describe` asks the driver for the declarations and writes them as one line, which is cached
//! with the program. [`KernelSignature::bind`] reads that line and gives each argument a role.

use opencl3::kernel::{
    CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_LOCAL,
    CL_KERNEL_ARG_TYPE_CONST, Kernel,
};
use opencl3::program::Program;
use strum::{Display, EnumString};

use super::During;
use crate::data::Precision;
use crate::problem::{Message, OptionName, message};

/// The value of a job's parameter.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum ParameterValue {
    Number(f64),
    Array(Vec<f64>),
}

/// How an argument is passed to the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
enum ArgumentAccess {
    Value,
    /// A `__global const` pointer.
    Read,
    /// A `__constant` pointer.
    Constant,
    /// A `__global` pointer that is not `const`.
    Write,
    Local,
}

/// The arguments that are known by their name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
enum ReservedName {
    Rows,
    Files,
    Offsets,
}

/// The type of a scalar argument, or of what a pointer points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ElementType {
    Float(Precision),
    Integer { bytes: usize, signed: bool },
}

impl ElementType {
    fn parse(name: &str) -> Option<Self> {
        let integer = |bytes| Some(Self::Integer { bytes, signed: !name.starts_with('u') });
        match name {
            "float" => Some(Self::Float(Precision::F32)),
            "double" => Some(Self::Float(Precision::F64)),
            "int" | "uint" | "unsigned int" => integer(4),
            "long" | "ulong" | "unsigned long" => integer(8),
            _ => None,
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Float(precision) => precision.bytes(),
            Self::Integer { bytes, .. } => bytes,
        }
    }

    /// Whether `value` can be given to this type. A float may round it, and an integer may not.
    fn holds(self, value: f64) -> bool {
        let Self::Integer { bytes, signed } = self else { return true };
        let limit = 2f64.powi(8 * bytes as i32 - i32::from(signed));
        value.fract() == 0.0 && value < limit && value >= if signed { -limit } else { 0.0 }
    }

    /// The bytes of `values` as the kernel reads them.
    pub fn encode(self, values: impl IntoIterator<Item = f64>) -> Vec<u8> {
        let mut encoded = Vec::new();
        for value in values {
            match self {
                Self::Float(Precision::F32) => encoded.extend((value as f32).to_le_bytes()),
                Self::Float(Precision::F64) => encoded.extend(value.to_le_bytes()),
                Self::Integer { bytes, .. } => {
                    encoded.extend(&(value as i128).to_le_bytes()[..bytes])
                }
            }
        }
        encoded
    }
}

/// What an argument is given.
#[derive(Clone, Debug)]
pub(super) enum ArgumentRole {
    /// The next column.
    Input(Precision),
    /// Room for a column of results.
    Output(Precision),
    /// A parameter's number, encoded.
    Number(Vec<u8>),
    /// A parameter's array, encoded.
    Array(Vec<u8>),
    /// The number of rows in the batch.
    Rows(ElementType),
    /// The number of files, or pieces of files, in the batch.
    Files(ElementType),
    /// The row at which each file starts.
    Offsets(ElementType),
}

#[derive(Clone, Debug)]
pub(super) struct BoundArgument {
    pub name: String,
    pub role: ArgumentRole,
    /// Whether it is a `__constant` pointer, for which a device takes only small buffers.
    pub is_constant: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct KernelSignature {
    pub name: String,
    /// The names of the arguments that take a column.
    pub inputs: Vec<String>,
    /// The names of the arguments that give a column.
    pub outputs: Vec<String>,
    /// Whether the kernel asks for `offsets`, and so must be given whole files.
    pub whole_files: bool,
    pub(super) arguments: Vec<BoundArgument>,
}

/// Returns the kernel's name, then each argument as `access,type,name`, with semicolons between.
pub(super) fn describe(program: &Program) -> Result<String, Message> {
    // NVIDIA's driver crashes if it is asked for the names of no kernels.
    let name = match program.get_num_kernels().during("count the kernels")? {
        0 => String::new(),
        _ => program.get_kernel_names().during("list the kernels")?,
    };
    if name.is_empty() || name.contains(';') {
        let found = if name.is_empty() { "none".into() } else { name.replace(';', ", ") };
        return Err(message!("the file must hold one __kernel function, but has {found}"));
    }
    let kernel = Kernel::create(program, &name).during("make a kernel")?;
    let argument = |index| -> opencl3::Result<String> {
        let is_const =
            kernel.get_arg_type_qualifier(index)? & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0;
        let access = match kernel.get_arg_address_qualifier(index)? {
            CL_KERNEL_ARG_ADDRESS_GLOBAL if is_const => ArgumentAccess::Read,
            CL_KERNEL_ARG_ADDRESS_GLOBAL => ArgumentAccess::Write,
            CL_KERNEL_ARG_ADDRESS_CONSTANT => ArgumentAccess::Constant,
            CL_KERNEL_ARG_ADDRESS_LOCAL => ArgumentAccess::Local,
            _ => ArgumentAccess::Value,
        };
        Ok(format!(
            ";{access},{},{}",
            kernel.get_arg_type_name(index)?,
            kernel.get_arg_name(index)?
        ))
    };
    let arguments =
        kernel.num_args().and_then(|count| (0..count).map(argument).collect::<Result<String, _>>());
    Ok(name + &arguments.during("describe the kernel's arguments")?)
}

impl KernelSignature {
    /// Binds the kernel that `describe` described. `constant_bytes` is the device's limit on the
    /// size of a `__constant` argument.
    pub(super) fn bind(
        description: &str,
        parameters: &[(String, ParameterValue)],
        constant_bytes: usize,
    ) -> Result<Self, Message> {
        let mut parts = description.split(';');
        let kernel = parts.next().unwrap_or_default();
        let bind_argument = |part: &str| {
            let (access, rest) = part.split_once(',').unwrap_or_default();
            let (declared, name) = rest.split_once(',').unwrap_or_default();
            let refusal =
                |why| message!("argument '{name}' ({declared}) of kernel '{kernel}' {}", why);
            let access = access.parse().map_err(|_| refusal(does_not_fit()))?;
            let given = parameters.iter().find(|(given, _)| given == name).map(|(_, value)| value);
            let role = role(access, declared, name, given).map_err(refusal)?;
            let is_constant = access == ArgumentAccess::Constant;
            match &role {
                ArgumentRole::Array(bytes) if is_constant && bytes.len() > constant_bytes => {
                    Err(refusal(too_large_for_constant(bytes.len(), constant_bytes)))
                }
                _ => Ok(BoundArgument { name: name.to_owned(), role, is_constant }),
            }
        };
        let arguments = parts.map(bind_argument).collect::<Result<Vec<_>, _>>()?;
        let names_of = |is_wanted: fn(&ArgumentRole) -> bool| -> Vec<String> {
            let wanted = arguments.iter().filter(|argument| is_wanted(&argument.role));
            wanted.map(|argument| argument.name.clone()).collect()
        };

        // A number may be meant for the expressions, but only a kernel can take an array.
        let names = names_of(|_| true);
        for (name, value) in parameters {
            if matches!(value, ParameterValue::Array(_)) && !names.contains(name) {
                return Err(message!(
                    "kernel '{kernel}' has no argument '{name}' for that {}; it has {}",
                    OptionName::Param,
                    names.join(", ")
                ));
            }
        }
        let lacks = |what| message!("kernel '{kernel}' has no {what}. {}", expected_arguments());
        let inputs = names_of(|role| matches!(role, ArgumentRole::Input(_)));
        if inputs.is_empty() {
            return Err(lacks("const pointer to take a column"));
        }
        let outputs = names_of(|role| matches!(role, ArgumentRole::Output(_)));
        if outputs.is_empty() {
            return Err(lacks("writable pointer to give a result"));
        }
        let whole_files = !names_of(|role| matches!(role, ArgumentRole::Offsets(_))).is_empty();
        Ok(Self { name: kernel.to_owned(), inputs, outputs, whole_files, arguments })
    }
}

/// Decides what an argument is given. An error continues a sentence that names the argument.
fn role(
    access: ArgumentAccess,
    declared: &str,
    name: &str,
    given: Option<&ParameterValue>,
) -> Result<ArgumentRole, Message> {
    use ArgumentAccess::{Constant, Local, Read, Value, Write};
    let element =
        ElementType::parse(declared.trim_end_matches(['*', ' '])).ok_or_else(does_not_fit)?;
    let encode = |values: &[f64]| match values.iter().find(|&&value| !element.holds(value)) {
        Some(value) => Err(message!("cannot hold {value}")),
        None => Ok(element.encode(values.iter().copied())),
    };
    let parameter = |value| OptionName::Param.with(format!("{name}={value}"));
    if let Some(given) = given {
        return match (access, given) {
            (Value, &ParameterValue::Number(value)) => encode(&[value]).map(ArgumentRole::Number),
            (Value, _) => Err("takes one number, not @FILE".into()),
            (Read | Constant, ParameterValue::Array(values)) => {
                encode(values).map(ArgumentRole::Array)
            }
            (Read | Constant, _) => Err(message!("takes an array: use {}", parameter("@FILE"))),
            (Write, _) => Err(message!("must be const to take a {}", OptionName::Param)),
            (Local, _) => Err(does_not_fit()),
        };
    }
    match (access, name.parse().ok(), element) {
        (Value, Some(ReservedName::Rows), _) => Ok(ArgumentRole::Rows(element)),
        (Value, Some(ReservedName::Files), _) => Ok(ArgumentRole::Files(element)),
        (Value, ..) => Err(message!("has no value: use {}", parameter("NUMBER"))),
        (Read | Constant, Some(ReservedName::Offsets), _) => match element {
            ElementType::Integer { .. } => Ok(ArgumentRole::Offsets(element)),
            ElementType::Float(_) => Err(does_not_fit()),
        },
        (Read | Constant, _, ElementType::Float(precision)) => Ok(ArgumentRole::Input(precision)),
        (Write, _, ElementType::Float(precision)) => Ok(ArgumentRole::Output(precision)),
        _ => Err(does_not_fit()),
    }
}

/// Continues a sentence that names a `__constant` argument.
pub(super) fn too_large_for_constant(bytes: usize, limit: usize) -> Message {
    message!(
        "takes {bytes} bytes, but the device allows a __constant argument only {limit}; \
         declare it `__global const`"
    )
}

fn does_not_fit() -> Message {
    message!("does not fit. {}", expected_arguments())
}

fn expected_arguments() -> Message {
    message!(
        "A kernel takes `__global const float *` (or double) for each column, `__global float *` \
         for each result, a number or a const pointer for each {}, and if it likes `uint rows`, \
         `uint files` and `__global const uint *offsets`",
        OptionName::Param
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_bound_by_name_and_then_in_order() {
        let description = "k;read,float*,w;read,double*,a;value,uint,rows;read,int*,offsets;value,int,n;write,float*,y";
        let parameters = [
            ("w".into(), ParameterValue::Array(vec![0.5])),
            ("n".into(), ParameterValue::Number(-2.0)),
        ];
        let signature = KernelSignature::bind(description, &parameters, 0).unwrap();
        assert_eq!(
            (signature.inputs, signature.outputs),
            (vec!["a".to_owned()], vec!["y".to_owned()])
        );
        assert!(signature.whole_files);
        assert!(
            matches!(&signature.arguments[4].role, ArgumentRole::Number(bytes) if *bytes == (-2i32).to_le_bytes())
        );
    }

    #[test]
    fn a_constant_array_may_fill_the_limit_and_no_more() {
        let bind = |access: &str, length| {
            let description = format!("k;{access},float*,w;constant,float*,a;write,float*,y");
            let parameters = [("w".into(), ParameterValue::Array(vec![0.5; length]))];
            KernelSignature::bind(&description, &parameters, 65_536)
        };
        assert_eq!(bind("constant", 16_384).unwrap().inputs, ["a"]);
        assert_eq!(bind("read", 16_385).unwrap().inputs, ["a"]);
        assert_eq!(
            bind("constant", 16_385).unwrap_err().text(),
            "argument 'w' (float*) of kernel 'k' takes 65540 bytes, but the device allows a \
             __constant argument only 65536; declare it `__global const`"
        );
    }

    #[test]
    fn a_signature_that_does_not_fit_says_what_was_expected() {
        let fault = |arguments: &str, n: f64| {
            KernelSignature::bind(
                &format!("k;{arguments}"),
                &[("n".into(), ParameterValue::Number(n))],
                0,
            )
            .unwrap_err()
        };
        assert!(fault("read,float*,a", 0.0).contains("no writable pointer"));
        assert!(fault("read,float4*,a", 0.0).contains("A kernel takes"));
        assert!(fault("value,float,gain", 0.0).contains("--param gain=NUMBER"));
        assert!(fault("value,uint,n", -1.0).contains("cannot hold -1"));
        assert!(fault("value,int,n", 0.5).contains("cannot hold 0.5"));
    }
}
