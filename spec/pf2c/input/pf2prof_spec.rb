# frozen_string_literal: true

require "zlib"

RSpec.describe "profiles in Marshal form", :tmpdir do
  fixtures = File.expand_path("../../fixtures/formats", __dir__)

  def load_bytes(bytes)
    File.binwrite("given.pf2prof", bytes)
    Pf2c::Profile.load("given.pf2prof")
  end

  def expect_refusal(bytes, message)
    expect { load_bytes(bytes) }.to raise_error(Pf2c::Error, start_with("given.pf2prof: ").and(include(message)))
  end

  describe "pf2c's own" do
    let(:profile) { Pf2c::Profile.load("#{fixtures}/version-1.msgpack") }

    def contents(loaded) = [loaded.top(limit: nil).sort_by(&:to_s), loaded.stats]

    it "reads what Marshal.dump gives, with no warning of damage" do
      expect(contents(load_bytes(Marshal.dump(profile)))).to eq(contents(profile))
    end

    it "writes the same as format: :pf2prof, plain or gzipped" do
      %w[out.pf2prof out.pf2prof.gz].each do |path|
        expect(contents(Pf2c::Profile.load(path.tap { profile.write(_1) }))).to eq(contents(profile))
      end
      expect(contents(Marshal.load(File.binread("out.pf2prof")))).to eq(contents(profile)) # rubocop:disable Security/MarshalLoad
    end

    it "names one that is cut before its first chunk ends" do
      expect_refusal(Marshal.dump(profile)[0, 100], "not one chunk of it is whole")
    end
  end

  describe "pf2's" do
    def pf2(**changes)
      names = [["<main>", "app.rb"], ["Foo#größe", "app.rb"], ["memcpy"], [nil], ["vm_exec_core.lto_priv.0"], ["main"]]
      stack = [1, 0]
      samples = [[stack, []], [stack, [3, 2, 4, 5]], [[0], [4, 5]], [stack, []]].each_with_index.map do |stacks, at|
        { stack: stacks[0], native_stack: stacks[1], ruby_thread_id: 2**47, elapsed_ns: (2**63) + (at * 9_000_000) }
      end
      Marshal.dump({ start_timestamp_ns: 1_700_000_000 * (10**9), duration_ns: 10**8, samples:,
                     locations: names.each_index.map { { function_index: _1, lineno: 300 } },
                     functions: names.map { |name, filename| { name:, filename:, start_lineno: nil } }, **changes })
    end

    describe "on pf2's command lines" do
      include ReportCommands

      def write_pf2(filename)
        File.binwrite("a.pf2prof", pf2(functions: Array.new(6) { { name: "work", filename:, start_lineno: 1 } }))
      end

      def annotated(filename) = write_pf2(filename) && shown_by("annotate", "-d", "src", "a.pf2prof")

      before do
        Dir.mkdir("src")
        File.write("src/app.rb", "hot_line\n" * 300)
        File.write("outside.rb", "secret\n" * 300)
      end

      it "writes to --output" do
        write_pf2("app.rb")
        shown_by("report", "--output", "a.json", "a.pf2prof")
        expect(File.read("a.json")).to start_with('{"meta"')
      end

      it "shows source from the directory of -d" do
        expect(["app.rb", "/srv/shop/app.rb", File.expand_path("src/app.rb")].map { annotated(_1) })
          .to all include("300 hot_line")
        expect(shown_by("annotate", "a.pf2prof")).to include("-d DIR").and(satisfy { !_1.include?("hot_line") })
      end

      it "shows none from outside it, and takes no file for a gem's of the same name" do
        File.symlink("../outside.rb", "src/link.rb")
        paths = ["../outside.rb", File.expand_path("outside.rb"), "link.rb", "/gems/rack-3.0/app.rb"]
        expect(paths.map { annotated(_1) }.join).not_to include("secret", "hot_line")
      end
    end

    it "counts samples, with the native frames that are above the Ruby stack" do
      load_bytes(pf2).write("out.collapsed")
      expect(File.readlines("out.collapsed", chomp: true, encoding: "UTF-8"))
        .to contain_exactly("<main> 1", "<main>;Foo#größe 2", "<main>;Foo#größe;memcpy 1")
    end

    it "reads a file that pf2 0.14 wrote" do
      path = "#{fixtures}/pf2-0.14.pf2prof"
      original = Marshal.load(File.binread(path)) # rubocop:disable Security/MarshalLoad
      expected = original[:samples].flat_map do |sample|
        sample[:stack].map { original[:functions][original[:locations][_1][:function_index]][:name] }.uniq
      end
      rows = Pf2c::Profile.load(path).top(limit: nil)

      expect(rows.to_h { [_1.name, _1.total] }).to include(expected.tally).and include("Object#fib")
      expect(rows.sum(&:self)).to eq(original[:samples].size)
    end

    it "never builds the objects in a file" do
      built = []
      stub_const("Gadget", Class.new do
        define_method(:marshal_dump) { 1 }
        define_method(:marshal_load) { built << _1 }
      end)
      expect_refusal(pf2(extra: Gadget.new), "holds Ruby objects")
      expect_refusal(Marshal.dump(Gadget.new), "Ruby Marshal data")
      expect(built).to be_empty
    end

    it "names other Marshal data" do
      expect_refusal(Marshal.dump({ version: 1.2, frames: {}, samples: 3 }), "a stackprof dump")
      expect_refusal(Marshal.dump({}), "not a pf2c or pf2 profile")
      expect_refusal(Zlib.gzip(pf2), "gunzip it first")
    end

    it "refuses wrong types and indexes" do
      expect_refusal(pf2(functions: "text"), "wrong type")
      expect_refusal(pf2(locations: []), "out of range")
      expect_refusal(pf2(start_timestamp_ns: (2**64) - 1), "a time in the pf2 profile is out of range")
    end

    it "refuses what is past a limit" do
      expect_refusal(pf2(extra: 17.times.reduce(1) { |inner, _| [inner] }), "limit of 16 levels")
      expect_refusal(pf2(duration_ns: 2**64), "limit of 64 bits")
      expect_refusal(pf2(samples: [{ stack: [0] * 16_385 }]), "limit of 16384 frames in a stack")
      expect_refusal("\x04\x08{\x04\xff\xff\xff\x7f", "cut or damaged")
      File.binwrite("huge.pf2prof", pf2)
      File.truncate("huge.pf2prof", 2**30)
      expect { Pf2c::Profile.load("huge.pf2prof") }.to raise_error(Pf2c::Error, /limit of 64 MiB/)
    end
  end
end
