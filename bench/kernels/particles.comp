#version 450
// Advances 262144 particles that bounce in a box: arrays of structs, and branches on data.
// groups: 4096,1,1
// buffer 0: f32 2097152 random out
layout(local_size_x = 64) in;
struct Particle { vec3 position; float age; vec3 velocity; float mass; };
layout(binding = 0) buffer Particles { Particle particles[]; };
void main() {
    Particle p = particles[gl_GlobalInvocationID.x];
    p.velocity += normalize(vec3(0.5) - p.position) * 0.01 / (p.mass + 1.0);
    p.position += p.velocity * 0.25;
    for (int axis = 0; axis < 3; axis++)
        if (p.position[axis] > 2.0) p.velocity[axis] = -p.velocity[axis];
    p.age += 0.25;
    particles[gl_GlobalInvocationID.x] = p;
}
