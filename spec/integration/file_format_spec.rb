# frozen_string_literal: true

require "msgpack"
require "zlib"

RSpec.describe "the profile file", :any_ruby, :tmpdir do
  include ChunkFile

  fixtures = File.expand_path("../fixtures/formats", __dir__)

  def body(changes = {})
    {
      "id" => [7, 0, 0], "clock" => [5_000_000, 1_000_000], "process" => { "key" => 1, "pid" => 2, "end" => 1_000_000 },
      "strings" => { "first" => 1, "count" => 1, "text" => ["work"] },
      "frames" => { "first" => 1, "count" => 1, "name" => pack_column(1) },
      "nodes" => { "first" => 1, "count" => 1, "frame" => pack_column(1) },
      "samples" => { "count" => 1, "threads" => [1], "node" => pack_column(1), "duration" => pack_column(9000),
                     "weights" => [["cpu", "microseconds", 1, "".b]] }
    }.merge(changes) { |_key, old, new| old.is_a?(Hash) && new.is_a?(Hash) ? old.merge(new) : new }
  end

  def load_bytes(bytes)
    File.binwrite("given.msgpack", bytes)
    Pf2c::Profile.load("given.msgpack")
  end

  def costs(bytes) = load_bytes(bytes).top.map { [_1.name, _1.self] }

  def expect_refusal(bytes, message)
    expect { load_bytes(bytes) }.to raise_error(Pf2c::Error, start_with("given.msgpack: ").and(include(message)))
  end

  %w[version-1 version-1-memory].each do |name|
    it "can be walked and decoded with the msgpack gem, from the specification alone (#{name})" do
      Pf2c::Profile.load("#{fixtures}/#{name}.msgpack").write("today.msgpack")
      expected = File.read("#{fixtures}/#{name}.txt", encoding: "UTF-8")

      ["#{fixtures}/#{name}.msgpack", "today.msgpack"].each do |path|
        expect(ChunkDecoder.new(bodies(File.binread(path))).text).to eq(expected)
      end
    end
  end

  it "can be written from the specification alone, with either codec" do
    expect([0, 1].map { costs(chunk(body, codec: _1)) }).to all(eq([["work", 9.0]]))
  end

  it "may hold keys, columns, array elements and categories that the reader does not know" do
    future = { 5 => 1.5, "later" => [{ "a" => nil }, true, -200, MessagePack::ExtensionValue.new(1, "abcd")],
               "clock" => [5_000_000, 1_000_000, "more"], "samples" => { "address" => "\xff".b },
               "frames" => { "category" => pack_column(99) } }
    expect(costs(chunk(body(future)))).to eq([["work", 9.0]])
  end

  it "counts a sample of an undefined stack as lost" do
    expect(costs(chunk(body("samples" => { "node" => pack_column(4_000_000_000) })))).to eq([["[lost]", 9.0]])
  end

  column = ChunkFile.method(:pack_column)
  weighing = ->(*weights) { { "samples" => { "weights" => weights } } }
  [
    ["a missing id", { "id" => nil }, 'invalid "id"'],
    ["a reset that is yet to come", { "id" => [7, 0, 1] }, "out of range"],
    ["a time before 1970", { "clock" => [-1, 0] }, "a time is out of range"],
    ["a time past the limit", { "process" => { "end" => 2**53 } }, "a time is out of range"],
    ["half a description", { "process" => { "start" => 0 } }, 'invalid "process"'],
    ["a definition of row 0", { "strings" => { "first" => 0 } }, "row 0"],
    ["a table that continues too far on", { "strings" => { "first" => 2**30 } }, "limit of 384 MiB in memory"],
    ["fewer strings than declared", { "strings" => { "count" => 2 } }, "too short"],
    ["a long string", { "strings" => { "text" => ["x" * 4097] } }, "limit of 4096 bytes in a string"],
    ["a NUL in a string", { "strings" => { "text" => ["a\0b"] } }, "holds a NUL"],
    ["a parent before row 0", { "nodes" => { "parent" => column[1] } }, 'invalid "nodes"'],
    ["too many rows", { "nodes" => { "count" => 65_537 } }, "limit of 65536 rows in a chunk"],
    ["too many labels", { "labels" => { "first" => 1, "count" => 1025, "key" => column[*[1] * 1025] } }, "1024 labels"],
    ["a short digest", { "sources" => { "count" => 1, "sha256" => ["x".b] } }, "32 bytes"],
    ["a marker without end", { "markers" => { "count" => 1, "duration" => column[2**53] } }, "a time is out of range"],
    ["an unlisted series", { "counters" => { "count" => 1, "names" => [[1, 1]], "series" => column[1] } }, "range"],
    ["a free of a negative id", { "frees" => { "count" => 1, "allocation" => column[1] } }, "allocation is out of"],
    ["a free past the end of time", { "frees" => { "count" => 1, "time" => column[2**54] } }, "a time is out of range"],
    ["a large allocation id", { "samples" => { "allocation" => column[(2**55) + 1] } }, "allocation is out of range"],
    ["stats that could overflow", { "stats" => [[1, 2**53], [1, -1]] }, "for a total"],
    ["a short column", { "samples" => { "count" => 2 } }, "a column is too short"],
    ["an unlisted thread", { "samples" => { "thread" => column[1] } }, "out of range"],
    ["an unknown state", { "samples" => { "state" => column[4] } }, "out of range"],
    ["a negative weight", weighing[["cpu", "us", 1, column[18_001]]], "a weight is negative"],
    ["weights that could overflow", weighing[["cpu", "us", 1, column[2**54]]], "for a total"],
    ["a metric twice", weighing[["a", "us", 0, "".b], ["a", "us", 0, "".b]], "listed twice"],
    ["a metric in two units", weighing[["a", "us", 0, "".b], ["a", "bytes", 0, "".b]], "two units"],
    ["too many metrics", weighing[*("a".."q").map { [_1, "us", 0, "".b] }], "limit of 16 metrics"],
    ["deep nesting", { "later" => 16.times.reduce(1) { |inner, _| [inner] } }, "limit of 16 levels"],
    ["a large map", (1..256).to_h { [_1, 0] }, "limit of 256 entries in a map"],
    ["too many values", { "later" => [nil] * 262_144 }, "limit of 262144 values"]
  ].each do |what, changes, message|
    it("is refused for #{what}") { expect_refusal(chunk(body(changes)), message) }
  end

  it "is refused for a length that the bytes do not bear out" do
    expect_refusal(chunk("\xdd\xff\xff\xff\xff"), "limit of 262144 values")
    expect_refusal(chunk("\xdb\xff\xff\xff\xff"), "not one MessagePack value")
    expect_refusal(chunk("\0" * 100_000, codec: 1, size: 100), "does not decompress to the size")
  end

  it "is refused when it expands out of all proportion" do
    expect_refusal(chunk(body("padding" => "\0".b * 8_000_000), codec: 1) * 40, "expands past the limit")
  end

  it "is refused when it has rows out of all proportion", :once do
    empty = { "count" => 65_536 }
    chunks = Array.new(400) { chunk(body("id" => [7, _1, 0], "frees" => empty, "threads" => empty), codec: 1) }
    expect_refusal(chunks.join, "expands past the limit of 16777216 rows")
  end

  it "is read however well its strings compress", :once do
    strings = { "first" => 2, "count" => 1900, "text" => ["x" * 4096] * 1900 }
    later = Array.new(40) { chunk(body("id" => [7, _1 + 1, 0], "strings" => strings), codec: 1) }
    expect(costs(chunk(body) + later.join)).to eq([["work", 41 * 9.0]])
  end
end
