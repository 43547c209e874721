"""Messages against Python's own protobuf, which reads the schema's plain form."""

import numpy as np
import pytest
from kinds import SCHEMA, plain

pytest.importorskip("google.protobuf")
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

COLOURS = {"NONE": 0, "RED": 1, "BELOW": -3}


def stock(name):
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(descriptor_pb2.DESCRIPTOR.serialized_pb)
    for file in descriptor_pb2.FileDescriptorSet.FromString(SCHEMA.descriptors).file:
        pool.Add(file)
    descriptor = pool.FindMessageTypeByName(name)
    if hasattr(message_factory, "GetMessageClass"):
        return message_factory.GetMessageClass(descriptor)
    return message_factory.MessageFactory(pool).GetPrototype(descriptor)  # before 4.22


Plain, Tile = stock("kinds.Plain"), stock("kinds.Tile")


def random_fields(random, depth=0):
    def numbers(dtype, count=None):
        limits = np.iinfo(dtype)
        values = random.integers(limits.min, limits.max, count, dtype, endpoint=True)
        return values >> random.integers(0, limits.bits, count).astype(dtype) if count else values

    def length():
        return int(random.choice([1, 3, 40]))

    def child():
        return random_fields(random, depth + 1)

    makers = {
        "i32": lambda: numbers(np.int32),
        "i64": lambda: int(numbers(np.int64)),
        "u32": lambda: numbers(np.uint32),
        "u64": lambda: int(numbers(np.uint64)),
        "s32": lambda: int(numbers(np.int32)),
        "s64": lambda: numbers(np.int64),
        "f32": lambda: int(numbers(np.uint32)),
        "sf64": lambda: int(numbers(np.int64)),
        "single": lambda: random.normal(),
        "wide": lambda: random.normal(),
        "flag": lambda: bool(random.integers(2)),
        "text": lambda: "gr\u00fc\u00dfe"[: length()],
        "blob": lambda: random.bytes(length()),
        "colour": lambda: str(random.choice(list(COLOURS))),
        "maybe": lambda: int(random.integers(2)),
        "i32s": lambda: numbers(np.int32, length()).astype(random.choice(["i4", ">i4", "i8"])),
        "s64s": lambda: numbers(np.int64, 2 * length())[::2],
        "u64s": lambda: numbers(np.uint64, length()).tolist(),
        "singles": lambda: random.normal(size=length()),
        "flags": lambda: random.integers(0, 2, length()).astype(bool),
        "colours": lambda: ["BELOW", 1, 77],
        "texts": lambda: ["", "a"],
        "counts": lambda: {"a": 0, "": -1},
        "word": lambda: "",
    }
    if depth < 2:
        makers |= {
            "child": child,
            "children": lambda: [child(), {}],
            "by_number": lambda: {-1: child(), 0: {}},
        }
    return {name: make() for name, make in makers.items() if random.random() < 0.5}


def message_of(fields):
    """Older versions take no dicts as a map's values."""
    fields = plain(fields)
    if "by_number" in fields:
        fields["by_number"] = {key: message_of(each) for key, each in fields["by_number"].items()}
    if "child" in fields:
        fields["child"] = message_of(fields["child"])
    return Plain(**fields | {"children": [message_of(each) for each in fields.get("children", [])]})


def fields_of(message):
    """What decode should give, by way of protobuf's reflection."""
    fields = {}
    for field in message.DESCRIPTOR.fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        value = getattr(message, field.name)
        if field.name == "by_number":
            value = {key: fields_of(each) for key, each in value.items()}
        elif field.name == "counts":
            value = dict(value)
        elif field.name == "children":
            value = [fields_of(each) for each in value]
        elif field.message_type:
            value = fields_of(value)
        elif field.name == "colour":
            value = field.enum_type.values_by_number[value].name
        elif not isinstance(value, int | float | str | bytes):
            value = list(value)
        fields[field.name] = value
    return fields


@pytest.mark.parametrize("seed", range(20))
def test_ordinary_fields_agree_in_both_directions(seed):
    fields = random_fields(np.random.default_rng(seed))
    expected = message_of(fields)
    data = SCHEMA.encode("Plain", fields)
    assert Plain.FromString(data) == expected
    assert len(data) == expected.ByteSize() == SCHEMA.encoded_size("Plain", fields)
    assert plain(SCHEMA.decode("Plain", expected.SerializeToString())) == fields_of(expected)


def test_joined_messages_merge_as_in_protobuf():
    random = np.random.default_rng(99)
    data = b"".join(message_of(random_fields(random)).SerializeToString() for _ in range(5))
    assert plain(SCHEMA.decode("Plain", data)) == fields_of(Plain.FromString(data))


def test_stock_protobuf_reads_narrow_fields():
    fields = {"zoom": 9, "gain": -0.25, "elevation": [[1, 2047]], "steps": np.array([-1, 64])}
    tile = Tile.FromString(SCHEMA.encode("Tile", fields))
    assert (tile.zoom, tile.gain) == (9, -64)
    (elevation,) = tile.elevation
    assert list(elevation.shape) == [1, 2]
    assert elevation.bits == (1 | 2047 << 11).to_bytes(3, "little")
    assert list(tile.steps[0].varints) == [1, 128]


def test_pieces_that_stock_protobuf_merged_are_joined():
    tile = Tile()
    for part in ([1, 2, 3], [4]):
        tile.MergeFromString(SCHEMA.encode("Tile", {"elevation": part, "steps": part}))
    fields = SCHEMA.decode("Tile", tile.SerializeToString())
    assert fields["elevation"].tolist() == fields["steps"].tolist() == [1, 2, 3, 4]
