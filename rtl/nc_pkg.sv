// What all of Narrowcast's hardware shares.
//
// Every module has one clock, and a synchronous reset that is active low. Streams are valid/ready
// pairs: valid never waits for ready, and a stalled stream holds still. Lane 0 and byte 0 are the
// lowest bits. Lanes and bytes past a beat's count hold any bits.
package nc_pkg;
  // verilator lint_off UNUSEDPARAM

  // How a job ended. link/hardware/status.h has the same numbers, with their messages.
  localparam logic [7:0] Ok = 0;
  localparam logic [7:0] CutOff = 1;  // the input or a nested message ends within a field
  localparam logic [7:0] VarintTooLong = 2;
  localparam logic [7:0] BadTag = 3;  // field 0, an unknown wire type, or a group's stray end
  localparam logic [7:0] OutsideType = 4;  // a value does not fit its narrow type
  localparam logic [7:0] WrongFormat = 5;  // an array's format, block or encoding is another
  localparam logic [7:0] WrongCount = 6;  // count, shape and payload disagree
  localparam logic [7:0] OutOfOrder = 7;  // a field comes after its stream has ended
  localparam logic [7:0] BadOutput = 8;  // the accelerator says so, or its streams disagree
  localparam logic [7:0] TooLongToHold = 9;  // for a RAM, or a shell that cannot patch a length
  localparam logic [7:0] OutputFull = 10;
  localparam logic [7:0] ReadError = 11;
  localparam logic [7:0] WriteError = 12;
  localparam logic [7:0] Stalled = 13;
  localparam logic [7:0] BadJob = 14;  // a misaligned address or a size past 2 GiB
  localparam logic [7:0] Aborted = 15;
  localparam logic [7:0] CastFailed = 16;  // a value does not fit the type that it is cast to

  // How the number in a varint becomes a code that is narrower.
  localparam int Checked = 0;  // one that does not fit is a fault
  localparam int Truncated = 1;  // as protobuf's int32
  localparam int NonZero = 2;  // as protobuf's bool

  // verilator lint_on UNUSEDPARAM
endpackage
