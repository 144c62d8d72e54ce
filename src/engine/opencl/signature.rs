//! Binds a user's kernel by what its arguments are called and how they are declared.

use opencl3::kernel::{
    CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_LOCAL,
    CL_KERNEL_ARG_TYPE_CONST, Kernel,
};
use opencl3::program::Program;

use super::During;
use crate::data::Precision;
use crate::problem::{Message, message};

const EXPECTED: &str = "A kernel takes `__global const float *` (or double) for each column, \
    `__global float *` for each result, a number or a const pointer for each --param, and if it \
    likes `uint rows`, `uint files` and `__global const uint *offsets`";

/// The value of a `--param`.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Parameter {
    Number(f64),
    Array(Vec<f64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    Float(Precision),
    Integer { bytes: usize, signed: bool },
}

impl Element {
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

    fn holds(self, value: f64) -> bool {
        let Self::Integer { bytes, signed } = self else { return true };
        let limit = 2f64.powi(8 * bytes as i32 - i32::from(signed));
        value.fract() == 0.0 && value < limit && value >= if signed { -limit } else { 0.0 }
    }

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

#[derive(Clone, Debug)]
pub(super) enum Role {
    Input(Precision),
    Output(Precision),
    Number(Vec<u8>),
    Array(Vec<u8>),
    Rows(Element),
    Files(Element),
    Offsets(Element),
}

#[derive(Clone, Debug)]
pub(crate) struct KernelSignature {
    pub name: String,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// It asks for `offsets`, and so works file by file.
    pub whole_files: bool,
    pub(super) roles: Vec<Role>,
}

/// The kernel's name, then each argument as `access,type,name`, with semicolons between.
pub(super) fn describe(program: &Program) -> Result<String, Message> {
    let name = program.get_kernel_names().during("list the kernels")?;
    if name.is_empty() || name.contains(';') {
        let found = if name.is_empty() { "none".into() } else { name.replace(';', ", ") };
        return Err(message!("the file must hold one __kernel function, but has {found}"));
    }
    let kernel = Kernel::create(program, &name).during("make a kernel")?;
    let argument = |index| -> opencl3::Result<String> {
        let constant =
            kernel.get_arg_type_qualifier(index)? & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0;
        let access = match kernel.get_arg_address_qualifier(index)? {
            CL_KERNEL_ARG_ADDRESS_GLOBAL if !constant => "write",
            CL_KERNEL_ARG_ADDRESS_GLOBAL | CL_KERNEL_ARG_ADDRESS_CONSTANT => "read",
            CL_KERNEL_ARG_ADDRESS_LOCAL => "local",
            _ => "value",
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
    pub(super) fn bind(
        description: &str,
        parameters: &[(String, Parameter)],
    ) -> Result<Self, Message> {
        let mut parts = description.split(';');
        let name = parts.next().unwrap_or_default().to_owned();
        let mut signature = Self {
            name,
            inputs: Vec::new(),
            outputs: Vec::new(),
            whole_files: false,
            roles: Vec::new(),
        };
        let mut names = Vec::new();
        for argument in parts {
            let (access, rest) = argument.split_once(',').unwrap_or_default();
            let (declared, name) = rest.split_once(',').unwrap_or_default();
            let given = parameters.iter().find(|(given, _)| given == name).map(|(_, value)| value);
            let role = role(access, declared, name, given).map_err(|why| {
                message!("argument '{name}' ({declared}) of kernel '{}' {}", signature.name, why)
            })?;
            match role {
                Role::Input(_) => signature.inputs.push(name.to_owned()),
                Role::Output(_) => signature.outputs.push(name.to_owned()),
                Role::Offsets(_) => signature.whole_files = true,
                _ => {}
            }
            signature.roles.push(role);
            names.push(name);
        }
        let is_stray = |(name, value): &&(String, Parameter)| {
            matches!(value, Parameter::Array(_)) && !names.contains(&name.as_str())
        };
        if let Some((name, _)) = parameters.iter().find(is_stray) {
            return Err(message!(
                "kernel '{}' has no argument '{name}' for that --param; it has {}",
                signature.name,
                names.join(", ")
            ));
        }
        match (signature.inputs.is_empty(), signature.outputs.is_empty()) {
            (false, false) => Ok(signature),
            (true, _) => Err(message!(
                "kernel '{}' has no const pointer to take a column. {EXPECTED}",
                signature.name
            )),
            (_, true) => Err(message!(
                "kernel '{}' has no writable pointer to give a result. {EXPECTED}",
                signature.name
            )),
        }
    }
}

fn role(
    access: &str,
    declared: &str,
    name: &str,
    given: Option<&Parameter>,
) -> Result<Role, Message> {
    let misfit = || message!("does not fit. {EXPECTED}");
    let element = Element::parse(declared.trim_end_matches(['*', ' '])).ok_or_else(misfit)?;
    let encode = |values: &[f64]| match values.iter().find(|&&value| !element.holds(value)) {
        Some(value) => Err(message!("cannot hold {value}")),
        None => Ok(element.encode(values.iter().copied())),
    };
    match (access, given, name, element) {
        ("value", Some(&Parameter::Number(value)), ..) => encode(&[value]).map(Role::Number),
        ("read", Some(Parameter::Array(values)), ..) => encode(values).map(Role::Array),
        ("value", Some(_), ..) => Err("takes one number, not @FILE".into()),
        ("read", Some(_), ..) => Err(message!("takes an array: use --param {name}=@FILE")),
        ("write", Some(_), ..) => Err("must be const to take a --param".into()),
        ("value", None, "rows", _) => Ok(Role::Rows(element)),
        ("value", None, "files", _) => Ok(Role::Files(element)),
        ("value", None, ..) => Err(message!("has no value: use --param {name}=NUMBER")),
        ("read", None, "offsets", Element::Integer { .. }) => Ok(Role::Offsets(element)),
        ("read", None, _, Element::Float(precision)) if name != "offsets" => {
            Ok(Role::Input(precision))
        }
        ("write", None, _, Element::Float(precision)) => Ok(Role::Output(precision)),
        _ => Err(misfit()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_bound_by_name_and_then_in_order() {
        let description = "k;read,float*,w;read,double*,a;value,uint,rows;read,int*,offsets;value,int,n;write,float*,y";
        let parameters =
            [("w".into(), Parameter::Array(vec![0.5])), ("n".into(), Parameter::Number(-2.0))];
        let signature = KernelSignature::bind(description, &parameters).unwrap();
        assert_eq!(
            (signature.inputs, signature.outputs),
            (vec!["a".to_owned()], vec!["y".to_owned()])
        );
        assert!(signature.whole_files);
        assert!(
            matches!(&signature.roles[4], Role::Number(bytes) if *bytes == (-2i32).to_le_bytes())
        );
    }

    #[test]
    fn a_signature_that_does_not_fit_says_what_was_expected() {
        let fault = |arguments: &str, n: f64| {
            KernelSignature::bind(&format!("k;{arguments}"), &[("n".into(), Parameter::Number(n))])
                .unwrap_err()
        };
        assert!(fault("read,float*,a", 0.0).contains("no writable pointer"));
        assert!(fault("read,float4*,a", 0.0).contains("A kernel takes"));
        assert!(fault("value,float,gain", 0.0).contains("--param gain=NUMBER"));
        assert!(fault("value,uint,n", -1.0).contains("cannot hold -1"));
        assert!(fault("value,int,n", 0.5).contains("cannot hold 0.5"));
    }
}
