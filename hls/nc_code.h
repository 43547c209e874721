// Code<Value>: a value's bits, as they lie in a lane or a dense payload. C++14, for Vitis HLS.
#ifndef NC_HLS_CODE_H
#define NC_HLS_CODE_H

// A bus word's worth of lanes often has more than the default of 1024 bits.
#ifndef AP_INT_MAX_W
#define AP_INT_MAX_W 4096
#endif

#include <ap_int.h>
#include <stdint.h>

namespace nc_hls {

// Has kWidth, decode() and encode(). Generated headers add the records.
template <class Value>
struct Code;

template <class Value>
using Bits = ap_uint<Code<Value>::kWidth>;

namespace detail {

// Copies the bits, so that no rounding or overflow mode applies.
template <class Value>
struct LinearCode {
  static constexpr int kWidth = Value::width;

  static Value decode(const ap_uint<kWidth>& bits) {
#pragma HLS INLINE
    Value value = 0;
    value.range(kWidth - 1, 0) = bits;
    return value;
  }

  static ap_uint<kWidth> encode(const Value& value) {
#pragma HLS INLINE
    return value.range(kWidth - 1, 0);
  }
};

// A union is the one form of bit cast that Vitis HLS synthesises.
template <class Value, class Integer>
struct NativeCode {
  static constexpr int kWidth = 8 * sizeof(Value);

  union Both {
    Integer bits;
    Value value;
  };

  static Value decode(const ap_uint<kWidth>& bits) {
#pragma HLS INLINE
    Both both;
    both.bits = static_cast<Integer>(bits.to_uint64());
    return both.value;
  }

  static ap_uint<kWidth> encode(Value value) {
#pragma HLS INLINE
    Both both;
    both.value = value;
    return both.bits;
  }
};

template <class Value>
constexpr int LinearCode<Value>::kWidth;
template <class Value, class Integer>
constexpr int NativeCode<Value, Integer>::kWidth;

}  // namespace detail

template <int W>
struct Code<ap_int<W>> : detail::LinearCode<ap_int<W>> {};
template <int W>
struct Code<ap_uint<W>> : detail::LinearCode<ap_uint<W>> {};
template <int W, int I, ap_q_mode Q, ap_o_mode O, int N>
struct Code<ap_fixed<W, I, Q, O, N>> : detail::LinearCode<ap_fixed<W, I, Q, O, N>> {};
template <int W, int I, ap_q_mode Q, ap_o_mode O, int N>
struct Code<ap_ufixed<W, I, Q, O, N>> : detail::LinearCode<ap_ufixed<W, I, Q, O, N>> {};
template <>
struct Code<float> : detail::NativeCode<float, uint32_t> {};
template <>
struct Code<double> : detail::NativeCode<double, uint64_t> {};

// The value whose lowest bit is bit `offset`.
template <class Value, int Width>
Value value_at(const ap_uint<Width>& bits, int offset) {
#pragma HLS INLINE
  const Bits<Value> code = bits.range(offset + Code<Value>::kWidth - 1, offset);
  return Code<Value>::decode(code);
}

template <class Value, int Width>
void set_value_at(ap_uint<Width>& bits, int offset, const Value& value) {
#pragma HLS INLINE
  bits.range(offset + Code<Value>::kWidth - 1, offset) = Code<Value>::encode(value);
}

// The base of a record's Code, whose members() calls visit(member, offset) for each.
template <class Record, int Width>
struct RecordCode {
  static constexpr int kWidth = Width;

  static Record decode(const ap_uint<Width>& bits) {
#pragma HLS INLINE
    Record record;
    Code<Record>::members(record, Getter{bits});
    return record;
  }

  static ap_uint<Width> encode(const Record& record) {
#pragma HLS INLINE
    ap_uint<Width> bits = 0;
    Code<Record>::members(record, Setter{bits});
    return bits;
  }

 private:
  struct Getter {
    const ap_uint<Width>& bits;

    template <class Member>
    void operator()(Member& member, int offset) const {
#pragma HLS INLINE
      member = value_at<Member>(bits, offset);
    }
  };

  struct Setter {
    ap_uint<Width>& bits;

    template <class Member>
    void operator()(const Member& member, int offset) const {
#pragma HLS INLINE
      set_value_at(bits, offset, member);
    }
  };
};

template <class Record, int Width>
constexpr int RecordCode<Record, Width>::kWidth;

}  // namespace nc_hls

#endif
