// A ray tracer over tagged shapes and materials, laid out as the Rust side's `#[repr(C)]` enums.
#include "common.cuh"

struct Vec3 {
    float x, y, z;
};

__device__ inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline Vec3 operator*(Vec3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ inline float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline Vec3 unit(Vec3 a) { return a * (1.0f / sqrtf(dot(a, a))); }

struct Ray {
    Vec3 origin, direction;
};

struct Shape {
    enum : uint32_t { SPHERE, PLANE } kind;
    union {
        struct { Vec3 centre; float radius; } sphere;
        struct { Vec3 normal; float offset; } plane;
    };
};

struct Material {
    enum : uint32_t { MATTE, MIRROR, LAMP } kind;
    union {
        Vec3 colour;
        float reflectance;
    };
};

struct Object {
    Shape shape;
    Material material;
};

constexpr float NEAREST = 0.01f;

__device__ inline bool distance_to(const Shape &shape, Ray ray, float &distance) {
    if (shape.kind == Shape::SPHERE) {
        Vec3 to_centre = shape.sphere.centre - ray.origin;
        float along = dot(to_centre, ray.direction);
        float square = along * along - dot(to_centre, to_centre) + shape.sphere.radius * shape.sphere.radius;
        if (square < 0) return false;
        distance = along - sqrtf(square);
    } else {
        distance = (shape.plane.offset - dot(shape.plane.normal, ray.origin)) / dot(shape.plane.normal, ray.direction);
    }
    return distance > NEAREST;
}

__device__ inline const Object *first_hit(const Object *__restrict__ scene, size_t count, Ray ray, float &nearest) {
    const Object *hit = nullptr;
    nearest = INFINITY;
    for (size_t i = 0; i < count; i++) {
        float distance;
        if (distance_to(scene[i].shape, ray, distance) && distance < nearest) nearest = distance, hit = scene + i;
    }
    return hit;
}

__device__ inline Vec3 trace(const Object *__restrict__ scene, size_t count, Ray ray) {
    const Vec3 sun = {0.48f, 0.8f, -0.36f};
    float weight = 1;
    for (int bounce = 0; bounce < 4; bounce++) {
        float distance;
        const Object *hit = first_hit(scene, count, ray, distance);
        if (!hit) break;
        Vec3 point = ray.origin + ray.direction * distance;
        Vec3 normal = hit->shape.kind == Shape::SPHERE ? unit(point - hit->shape.sphere.centre) : hit->shape.plane.normal;
        switch (hit->material.kind) {
        case Material::MATTE: {
            float light = first_hit(scene, count, {point, sun}, distance) ? 0 : fmaxf(dot(normal, sun), 0);
            return hit->material.colour * (weight * (0.1f + light));
        }
        case Material::LAMP:
            return hit->material.colour * weight;
        case Material::MIRROR:
            weight *= hit->material.reflectance;
            ray = {point, ray.direction - normal * (2 * dot(ray.direction, normal))};
        }
    }
    return Vec3{0.5f, 0.7f, 1.0f} * weight;
}

KERNEL ray_tracer(const Object *__restrict__ scene, size_t count, Vec3 *__restrict__ image, size_t side) {
    size_t x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side) return;
    Vec3 towards = {((float)x + 0.5f) / (float)side - 0.5f, 0.5f - ((float)y + 0.5f) / (float)side, 1};
    image[y * side + x] = trace(scene, count, {{0, 0, 0}, unit(towards)});
}
