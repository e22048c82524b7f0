//! A ray tracer over enums of shapes and materials.

use core::ops::{Add, Mul, Sub};

use olivine_device::prelude::*;

/// A point, a direction or a colour.
#[derive(Clone, Copy, Debug, DeviceCopy, Zeroable, AnyBits)]
#[repr(C)]
pub struct Vec3(pub f32, pub f32, pub f32);

impl Add for Vec3 {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

impl Sub for Vec3 {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}

impl Mul<f32> for Vec3 {
    type Output = Self;
    fn mul(self, factor: f32) -> Self {
        Self(self.0 * factor, self.1 * factor, self.2 * factor)
    }
}

impl Vec3 {
    fn dot(self, other: Self) -> f32 {
        self.0 * other.0 + self.1 * other.1 + self.2 * other.2
    }

    fn unit(self) -> Self {
        self * (1.0 / self.dot(self).sqrt())
    }
}

#[derive(Clone, Copy)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

/// The surface of an object.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub enum Shape {
    /// A centre and a radius.
    Sphere(Vec3, f32),
    /// A unit normal, and the distance from the origin along it.
    Plane(Vec3, f32),
}

impl Shape {
    fn distance(self, ray: Ray) -> Option<f32> {
        let distance = match self {
            Self::Sphere(centre, radius) => {
                let to_centre = centre - ray.origin;
                let along = to_centre.dot(ray.direction);
                let square = along * along - to_centre.dot(to_centre) + radius * radius;
                if square < 0.0 {
                    return None;
                }
                along - square.sqrt()
            }
            Self::Plane(normal, offset) => {
                (offset - normal.dot(ray.origin)) / normal.dot(ray.direction)
            }
        };
        (distance > 0.01).then_some(distance)
    }

    fn normal(self, point: Vec3) -> Vec3 {
        match self {
            Self::Sphere(centre, _) => (point - centre).unit(),
            Self::Plane(normal, _) => normal,
        }
    }
}

/// What a surface does with light.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub enum Material {
    /// Scatters sunlight of this colour.
    Matte(Vec3),
    /// Reflects this share.
    Mirror(f32),
    /// Gives off this colour.
    Lamp(Vec3),
}

/// One thing in the scene.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Object(pub Shape, pub Material);

fn first_hit(scene: &[Object], ray: Ray) -> Option<(f32, &Object)> {
    let (mut nearest, mut hit) = (f32::INFINITY, None);
    for object in scene {
        if let Some(distance) = object
            .0
            .distance(ray)
            .filter(|&distance| distance < nearest)
        {
            (nearest, hit) = (distance, Some(object));
        }
    }
    hit.map(|object| (nearest, object))
}

/// The colour of one pixel of a square image.
pub fn pixel(scene: &[Object], (row, column): (usize, usize), side: usize) -> Vec3 {
    const SUN: Vec3 = Vec3(0.48, 0.8, -0.36);
    let across = |index: usize| (index as f32 + 0.5) / side as f32;
    let direction = Vec3(across(column) - 0.5, 0.5 - across(row), 1.0).unit();
    let mut ray = Ray {
        origin: Vec3(0.0, 0.0, 0.0),
        direction,
    };
    let mut weight = 1.0;
    for _ in 0..4 {
        let Some((distance, Object(shape, material))) = first_hit(scene, ray) else {
            break;
        };
        let origin = ray.origin + ray.direction * distance;
        let normal = shape.normal(origin);
        match *material {
            Material::Matte(colour) => {
                let shaded = first_hit(
                    scene,
                    Ray {
                        origin,
                        direction: SUN,
                    },
                )
                .is_some();
                let light = if shaded {
                    0.0
                } else {
                    normal.dot(SUN).max(0.0)
                };
                return colour * (weight * (0.1 + light));
            }
            Material::Lamp(colour) => return colour * weight,
            Material::Mirror(reflectance) => {
                weight *= reflectance;
                let direction = ray.direction - normal * (2.0 * ray.direction.dot(normal));
                ray = Ray { origin, direction };
            }
        }
    }
    Vec3(0.5, 0.7, 1.0) * weight
}

/// Renders the scene into a square image.
#[kernel]
pub fn ray_tracer(scene: &[Object], image: OutputTiles<Vec3>) {
    let side = image.columns();
    for (position, out) in image {
        *out = pixel(scene, position, side);
    }
}
