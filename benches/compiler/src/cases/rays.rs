//! The ray tracer.

use olivine_compiler_suite_kernels::rays::{Material, Object, Shape, Vec3, pixel};

use super::tiles;
use crate::host::{floats, tabulate};
use crate::suite::Launch;
use crate::{Result, Suite, Times};

fn scene() -> Vec<Object> {
    let random = floats(1, 4 * 31);
    let spheres = random
        .as_chunks()
        .0
        .iter()
        .enumerate()
        .map(|(i, &[x, y, z, shade])| {
            let colour = Vec3(0.5 + x / 2.0, 0.5 + shade / 2.0, 0.5 + z / 2.0);
            let material = match i % 4 {
                0 => Material::Mirror(0.8),
                1 => Material::Lamp(colour),
                _ => Material::Matte(colour),
            };
            Object(
                Shape::Sphere(Vec3(4.0 * x, 1.0 + 2.0 * y, 9.0 + 3.0 * z), 0.6),
                material,
            )
        });
    let floor = Object(
        Shape::Plane(Vec3(0.0, 1.0, 0.0), -2.0),
        Material::Matte(Vec3(0.7, 0.7, 0.7)),
    );
    spheres.chain([floor]).collect()
}

pub fn ray_tracer(suite: &Suite) -> Result<Times> {
    let (side, scene) = (suite.size(2048, 32), scene());
    let (input, output) = (
        suite.upload(&scene)?,
        suite.output(3 * side * side, f32::NAN)?,
    );
    let expected = tabulate(side * side, |i| {
        let Vec3(red, green, blue) = pixel(&scene, (i / side, i % side), side);
        [red, green, blue]
    });
    let launch = Launch {
        kernel: "ray_tracer",
        config: tiles(side, [16, 8], (16, 8)),
        rust_args: (
            input.device_ptr(),
            scene.len(),
            output.device_ptr(),
            side,
            side,
        ),
        cuda_args: (input.device_ptr(), scene.len(), output.device_ptr(), side),
    };
    let check = |found: &[f32]| {
        let right = found
            .iter()
            .zip(expected.as_flattened())
            .filter(|(a, b)| (*a - *b).abs() < 0.01);
        // Fusing moves a ray that grazes an edge to its other side.
        match found.len() - right.count() {
            wrong if wrong <= found.len() / 5000 => Ok(()),
            wrong => {
                Err(format!("{wrong} of {} channels differ from the host's", found.len()).into())
            }
        }
    };
    // SAFETY: the buffers have the sizes that the arguments and the grid imply.
    unsafe { suite.compare(launch, output, check) }
}
