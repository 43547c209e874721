#!/bin/sh
# Plays the runner's part, with requests for the message M of protocol.proto.
set -eu

requests() {
  printf '\11\0\0\0\12\1M\22\2\10\7\40\1'  # n = 7 in binary, to JSON
  printf '\14\0\0\0\12\1M\32\7{"n":7}'     # and back
  printf '\6\0\0\0\12\1M\22\1\0'           # a tag of 0
  printf '\7\0\0\0\12\1M\22\0\40\2'        # to the text format
}

responses() {
  printf '\16\0\0\0\22\14{\n  "n": 7\n}'
  printf '\4\0\0\0\12\2\10\7'
  printf '\50\0\0\0\32\46"byte 0: a tag has the field number 0"'
  printf '\61\0\0\0\42\57Narrowcast has only the binary and JSON formats'
}

found=$(requests | "$1" protocol.proto protocol.proto | od -c)
[ "$found" = "$(responses | od -c)" ] || { echo "$found" && exit 1; }
