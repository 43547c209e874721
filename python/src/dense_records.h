// Dense records to and from Python. narrowcast.PackedRecords is in the package's Python half.
#pragma once

#include "module.h"
#include "narrowcast/wire/record_array.h"

namespace narrowcast::python {

// Takes a structured array, a dict of columns, or PackedRecords with the members of `record`.
RecordArray records_from(const Layout& record, nb::handle source, const EncodeOptions& options);

// PackedRecords that share `bits`.
nb::object records_object(const Layout& record, const PackedArray& bits);

// The records as a new structured array, or in `out` unless that is null.
nb::object unpack_records(const Layout& record, const PackedArray& bits, nb::handle out,
                          const UnpackOptions& options);

}  // namespace narrowcast::python
