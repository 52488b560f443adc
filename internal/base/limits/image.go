package limits

// DescriptorVariants is the most different formats, or different samplers, in an
// array of descriptors with an index that is not constant. Each needs its own code.
const DescriptorVariants = 64
