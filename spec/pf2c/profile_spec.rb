# frozen_string_literal: true

require "json"
require "pathname"
require "stringio"
require "zlib"

RSpec.describe Pf2c::Profile, :tmpdir do
  let(:bytes) do
    SketchedProfile.new do |sketch|
      sketch.add("main:1;Café#brew:4;Café#brew:5", 30)
      sketch.add("main:1;Café#brew:4;[gc mark];c/gc_mark", 10)
      sketch.add("main:2;sleep", 60, state: :blocked)
    end.bytes
  end
  let(:profile) { described_class.send(:from_bytes, bytes) }

  def collapsed(of = profile) = StringIO.new(+"").tap { of.write(_1, format: :collapsed) }.string

  describe "#top" do
    it "ranks methods by self time, in milliseconds" do
      expect(profile.top(metric: :cpu, limit: 2).map(&:to_h)).to eq(
        [{ name: "Café#brew", file: "/app/app.rb", line: 1, self: 30.0, total: 40.0 },
         { name: "[gc mark]", file: nil, line: nil, self: 10.0, total: 10.0 }]
      )
    end

    it "takes the metric of the time mode" do
      expect(profile.top.first).to have_attributes(name: "sleep", self: 60.0)
    end

    it "refuses an unknown metric and a wrong limit" do
      expect { profile.top(metric: :malloc_bytes) }.to raise_error(Pf2c::Error, /"malloc-bytes"; record with --malloc/)
      expect { profile.top(limit: -1) }.to raise_error(Pf2c::Error, /limit/)
    end
  end

  describe "#stats" do
    it "is a frozen account of the time" do
      expect(profile.stats).to be_frozen.and include(
        samples: 3, duration_ms: 100.0, cpu_ms: 40.0, wall_ms: 100.0, blocked_ms: 60.0, gc_ms: 10.0, lost_ms: 0.0,
        lost: {}, notices: []
      )
    end
  end

  describe "a window" do
    let(:window) { [20_000, 50_000].map { SketchedProfile::START + _1 } }
    let(:profile) { described_class.send(:from_bytes, bytes, window:) }

    it "restricts the figures and what is saved" do
      expected = { duration_ms: 30.0, cpu_ms: 20.0, wall_ms: 30.0 }
      profile.write("part.msgpack")
      expect([profile.stats, described_class.load("part.msgpack").stats]).to all(include(expected))
    end
  end

  describe ".load" do
    it "merges files, and counts a chunk once" do
      File.binwrite("a", bytes)
      other = SketchedProfile.new(pid: 200) { _1.add("main:1", 5) }.write("b")
      expect(described_class.load("a", Pathname("a"), other).stats).to include(cpu_ms: 45.0)
    end

    it "raises one line, and prints nothing" do
      File.binwrite("cut", bytes + bytes[0, 40])
      expect { described_class.load("cut") }.not_to output.to_stderr_from_any_process
      expect { described_class.load("none") }.to raise_error(Pf2c::Error, "cannot read none: No such file or directory")
      [[], ["."], [nil], ["a\0b"], [__FILE__]].each do |paths|
        expect { described_class.load(*paths) }.to raise_error(Pf2c::Error, /\A.+\z/)
      end
    end
  end

  describe "#write" do
    it "copies recorded bytes without decoding them" do
      described_class.send(:from_bytes, "anything").write(Pathname("copy.bin"))
      expect(File.binread("copy.bin")).to eq("anything")
    end

    it "goes by the name, and compresses under .gz" do
      %w[a.JSON.gz a.txt a.msgpack.gz a.html.gz].each { profile.write(_1) }
      expect(JSON.parse(Zlib.gunzip(File.binread("a.JSON.gz")))).to include("meta", "threads")
      expect(File.read("a.txt")).to include("Hottest methods")
      expect(File.binread("a.msgpack.gz", 2).bytes).to eq([0x1f, 0x8b])
      expect(described_class.load("a.msgpack.gz").stats).to eq(profile.stats)
      expect(Zlib.gunzip(File.binread("a.html.gz"))).to include("</html>")
    end

    it "writes to an IO that would convert its text" do
      File.open("out", "w:UTF-8") { profile.write(_1) }
      File.open("out.folded", "w:UTF-8") { profile.write(_1) }
      expect(File.binread("out")).to eq(bytes)
      expect(File.read("out.folded", encoding: "UTF-8")).to include("main;Café#brew;Café#brew 30000\n")
    end

    it "follows a symbolic link, and keeps the mode of the file that it replaces" do
      File.write("real", "old", perm: 0o600)
      File.symlink("real", "link")
      profile.write("link")
      expect([File.symlink?("link"), File.binread("real"), File.stat("real").mode & 0o777]).to eq([true, bytes, 0o600])
    end

    it "writes straight into a FIFO and an open descriptor" do
      File.mkfifo("fifo")
      reader = Thread.new { File.binread("fifo") }
      profile.write("fifo")
      File.open("log", "wb") do |log|
        log.syswrite("before")
        profile.write("/dev/fd/#{log.fileno}")
      end
      expect([reader.value, File.binread("log")]).to eq([bytes, "before".b + bytes])
    end

    it "leaves the old file, and nothing else, when it fails" do
      File.write("a.txt", "old")
      expect { described_class.send(:from_bytes, "junk").write("a.txt") }.to raise_error(Pf2c::WriteError)
      expect([Dir.children("."), File.read("a.txt")]).to eq([["a.txt"], "old"])
    end

    it "raises a WriteError that holds the profile" do
      expect { profile.write("no/such.json") }.to raise_error(Pf2c::WriteError) do |error|
        expect(error).to have_attributes(message: "cannot write no/such.json: No such file or directory", profile:)
      end
      expect { profile.write("/dev/full") }.to raise_error(Pf2c::WriteError, /No space left/)
    end

    it "refuses an unknown format and what is no destination" do
      expect { profile.write("a", format: :svg) }.to raise_error(Pf2c::Error, /unknown format "svg".*firefox/)
      expect { profile.write(7) }.to raise_error(Pf2c::Error, /a path or an IO/)
    end

    it "lets whatever the IO throws through, and works afterwards" do
      io = Object.new
      io.define_singleton_method(:write) { |_bytes| throw :away, :thrown }
      expect(catch(:away) { profile.write(io, format: :firefox) }).to eq(:thrown)
      io.define_singleton_method(:write) { |_bytes| raise IOError, "gone\nfor good" }
      expect { profile.write(io, format: :text) }.to raise_error(Pf2c::WriteError, "cannot write the profile: gone")
      expect(collapsed).to include("main;sleep 60000\n")
    end
  end

  it "survives Marshal" do
    expect(collapsed(Marshal.load(Marshal.dump(profile)))).to eq(collapsed)
  end

  it "lets an interrupt into long work in C" do
    long = SketchedProfile.new { |sketch| 65_536.times { sketch.add("", 0.001) } }
    model = Pf2c.const_get(:Loader).decode(long.bytes, "long")
    selection = Pf2c.const_get(:Native)::Selection.new(model)
    selection.on_progress { Thread.current.raise(Interrupt) }
    expect { selection.stats }.to raise_error(Interrupt)
    model.feed(model.open("more"), bytes)
    expect { selection.stats }.to raise_error(Pf2c::Error, /has grown/)
  end
end
