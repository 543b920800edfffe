/* PoCL has no cl_khr_fp16 on x86, so gpu.c puts this before each kernel that asks for it. The arithmetic on `half` is
 * the compiler's own. The library functions widen to float, and a kernel that needs one more fails to build. */
#pragma OPENCL EXTENSION cl_khr_fp16 : begin
#pragma OPENCL EXTENSION cl_khr_fp16 : end
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef half half2 __attribute__((ext_vector_type(2)));
typedef half half3 __attribute__((ext_vector_type(3)));
typedef half half4 __attribute__((ext_vector_type(4)));
typedef half half8 __attribute__((ext_vector_type(8)));
typedef half half16 __attribute__((ext_vector_type(16)));

#define BUILTIN static inline __attribute__((overloadable))

#define VECTOR_CAST(From, To) BUILTIN To convert_##To(From value) { return __builtin_convertvector(value, To); }
#define CASTS(From, To)                                                                                                \
    BUILTIN To convert_##To(From value) { return (To)value; }                                                          \
    VECTOR_CAST(From##2, To##2) VECTOR_CAST(From##4, To##4)
CASTS(half, float) CASTS(half, int) CASTS(half, half)
CASTS(float, half) CASTS(int, half) CASTS(uint, half) CASTS(char, half) CASTS(uchar, half)

#define WIDE(vector) convert_float4(vector)
#define UNARY(name)                                                                                                    \
    BUILTIN half name(half a) { return (half)name((float)a); }                                                         \
    BUILTIN half4 name(half4 a) { return convert_half4(name(WIDE(a))); }
#define BINARY(name)                                                                                                   \
    BUILTIN half name(half a, half b) { return (half)name((float)a, (float)b); }                                       \
    BUILTIN half4 name(half4 a, half4 b) { return convert_half4(name(WIDE(a), WIDE(b))); }                             \
    BUILTIN half4 name(half4 a, half b) { return name(a, (half4)b); }
#define CLAMP(Value, Bound) BUILTIN Value clamp(Value a, Bound least, Bound most) { return max(min(a, most), least); }

UNARY(cos) UNARY(exp) UNARY(fabs) UNARY(floor) UNARY(log) UNARY(round) UNARY(rsqrt) UNARY(sin) UNARY(sqrt) UNARY(tanh)
BINARY(max) BINARY(min) BINARY(pow)
CLAMP(half, half) CLAMP(half4, half) CLAMP(half4, half4)
BUILTIN half dot(half4 a, half4 b) { return (half)dot(WIDE(a), WIDE(b)); }

#undef fma
#define fma(a, b, c) ((a) * (b) + (c))
#define read_imageh(...) convert_half4(read_imagef(__VA_ARGS__))
#define write_imageh(image, place, ...) write_imagef(image, place, convert_float4(__VA_ARGS__))
