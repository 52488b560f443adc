// Package lockstep runs and checks SPIR-V compute shaders.
//
// [Load] reads a [Shader], [Shader.Compile] makes a [Program] of one of its
// entry points, and [Program.Dispatch] runs that on the caller's own bytes, as
// often and from as many goroutines as wanted. An [Allocator], such as a [CPU],
// keeps [Memory] from one dispatch to the next. Every access of a shader is
// confined to its resource, and any loop stops when the context ends.
//
// Errors that concern the shader or the request are an [*Error]. No function
// panics.
package lockstep
