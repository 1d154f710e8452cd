# frozen_string_literal: true

require "msgpack"
require "zlib"

# The caps, at small sizes, are in spec/core/core/store/decoder_budget_test.c.
RSpec.describe "a large profile", :any_ruby, :tmpdir do
  include ChunkFile
  include ReportCommands
  include Programs

  # A chunk of a process that lives for one second, from `second` on, and runs `name` throughout.
  def second_of(name, second, more = {})
    now = (second + 1) * 1_000_000
    process = { "key" => second, "pid" => second + 1, "start" => now - 1_000_000, "end" => now, "parent_pid" => 1,
                "command" => "app", "host" => "", "ruby" => "", "metric" => "cpu", "interval" => 1000 }
    samples = { "count" => 1, "threads" => [1], "node" => pack_column(1), "gap" => pack_column(zigzag(-1_000_000)),
                "duration" => pack_column(1_000_000), "weights" => [["cpu", "microseconds", 1, "".b]] }
    chunk({ "id" => [second, 0, 0], "clock" => [now, now], "process" => process, "samples" => samples,
            "strings" => { "first" => 1, "count" => 1, "text" => [name] },
            "frames" => { "first" => 1, "count" => 1, "name" => pack_column(1) },
            "nodes" => { "first" => 1, "count" => 1, "frame" => pack_column(1) }, **more })
  end

  context "when its earliest process comes last" do
    let(:bytes) { second_of("late", 10) + second_of("later", 13) + second_of("early", 7) }
    let(:flags) { %w[report -f collapsed --from 3.5 --to 6.25] }
    let(:expected) { ["late 500000\n", "later 250000\n"] }

    it "has --from and --to count from that process" do
      File.binwrite("a.msgpack", bytes)
      expect(shown_by(*flags, "a.msgpack").lines).to match_array(expected)
    end

    it "has them do so in a pipe, which cannot be read twice" do
      IO.pipe do |reader, writer|
        writer.write(bytes)
        writer.close
        expect(shown_by(*flags, "/proc/self/fd/#{reader.fileno}").lines).to match_array(expected)
      end
    end
  end

  it "has a page that says how many markers it leaves out" do
    markers = { "markers" => { "count" => 65_000, "name" => pack_column(1) * 65_000 } }
    File.binwrite("a.msgpack", Array.new(4) { second_of("query", _1, markers) }.join)

    expect(Timeline.embedded_in(shown_by("report", "-f", "html", "a.msgpack"))).to include("250000 longest of 260000")
    expect(shown_by("report", "--markers", "a.msgpack")).to include("260,000")
  end

  it "meets no cap if the first release, which had none, wrote it", :once do
    warnings = [{}, { "revision" => 1 }].map do |revision|
      chunks = Array.new(6) do |second|
        names = Array.new(1000) { "query #{second} #{_1} #{"x" * 4000}" }
        second_of("", second, "strings" => { "first" => 1, "count" => 1000, "text" => names }, **revision,
                              "markers" => { "count" => 1000, "name" => pack_column(*1..1000) })
      end
      File.binwrite("a.msgpack", chunks.join)
      run_command("report", "a.msgpack").err
    end
    expect(warnings).to match ["", /too many distinct names of markers/]
  end

  it "is kept by Pf2c.stop outside the program's memory, and apart from its file" do
    File.binwrite("earlier", Array.new(6) { second_of("earlier", _1, "padding" => "\0".b * 7_000_000) }.join)
    answer = answer_of(<<~RUBY)
      def peak = File.read("/proc/self/status")[/VmHWM:\\s*(\\d+)/, 1].to_i / 1024
      Pf2c.start(out: "profile.msgpack")
      # One write, as each process of a recording makes.
      system("dd", "if=earlier", "of=profile.msgpack", "bs=64M", "oflag=append", "conv=notrunc", "status=none")
      before = peak
      profile = Pf2c.stop
      growth = peak - before
      File.write("profile.msgpack", "")
      profile.write("copy.msgpack")
      answer([growth, profile.top(limit: 1).first.self])
    RUBY
    expect(answer).to match([be < 30, 6000])
    expect(File.size("copy.msgpack")).to be > File.size("earlier")
  end
end
