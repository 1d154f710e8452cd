# frozen_string_literal: true

RSpec.describe "the filters for slow units", :tmpdir do
  include ReportCommands

  # Ten requests, each after 50 ms of idleness. The fourth takes 90 ms, and the last has 200 ms in the queue.
  let(:file) do
    SketchedProfile.new do |sketch|
      10.times do |n|
        labels = { route: "/cart", tenant: n.even? ? "even" : "odd" }
        sketch.add("main:1;accept", 50, state: :blocked)
        sketch.mark("GET /cart", labels:, queued: (200 if n == 9)) do
          sketch.add("main:2;render_#{n}:3", 10, labels:)
          sketch.add("main:2;fetch:4;sleep", 80, state: :blocked, labels: { **labels, phase: "rates" }) if n == 3
        end
      end
      [1, 2].each { |ms| sketch.mark("ping", thread: "other") { sketch.add("ping_#{ms}:5", ms, thread: "other") } }
    end.write("a.msgpack")
  end

  def leaves(*flags, path: file)
    shown_by("report", "-f", "collapsed", *flags, path).scan(/(\w+) (\d+)000$/).map { _1.join(" ") }.sort.join(", ")
  end

  {
    %w[--slowest 1] => "ping_2 2, render_9 10", %w[--slowest 20%] => "ping_2 2, render_3 10, render_9 10, sleep 80",
    %w[--slower-than 90ms] => "render_9 10", %w[--slowest 20 --slower-than 2ms -m cpu] => "render_3 10, render_9 10",
    %w[--slowest 1 --thread other] => "ping_2 2", %w[--slowest 1 --label tenant=even] => "render_0 10",
    %w[--slowest 20 --label phase=rates] => "sleep 80", %w[--slower-than 50ms --from 300ms --to 310ms] => "sleep 10",
    %w[--last 15ms] => "accept 5, render_9 10", %w[--last 5ms --slower-than 205ms] => "render_9 5",
    %w[--last 1h --to 20ms --thread main] => "accept 20"
  }.each do |flags, expected|
    it("leave #{expected} with #{flags.join(" ")}") { expect(leaves(*flags)).to eq(expected) }
  end

  it "are named in the title" do
    expect(shown_by("report", "--last", "2s", "--slowest", "20", "--slower-than", "1.5ms", file))
      .to include("filtered: the last 2 s, 3 of 12 units (the slowest 20% of each name, slower than 1.5 ms)")
  end

  it "work in every format and command, and a part that is written keeps its units" do
    %w[msgpack json html pprof].each { shown_by("report", "--slowest", "20", "-o", "part.#{_1}", file) }
    expect(leaves("--slower-than", "200ms", path: "part.msgpack")).to eq("render_9 10")
    expect(shown_by("diff", "--slowest", "20", file, "part.msgpack")).to include("102.0 ms before, 12.0 ms after")
    expect(shown_by("annotate", "--slower-than", "200ms", file)).to include("10.0")
  end

  it "rank a unit by its whole time in a part that cuts it, or its queue" do
    shown_by("report", "--from", "280ms", "--to", "675ms", "-o", "part.msgpack", file)
    shown_by("report", "--from", "20ms", "-o", "again.msgpack", "part.msgpack")
    expect(leaves("--slower-than", "85ms", path: "part.msgpack")).to eq("render_9 5, sleep 40")
    expect(leaves("--slower-than", "85ms", path: "again.msgpack")).to eq("render_9 5, sleep 20")
  end

  it "rank tests together, since each runs once" do
    SketchedProfile.new do |sketch|
      (1..4).each { |n| sketch.mark("test #{n}", labels: { test: n }) { sketch.add("test_#{n}:1", n) } }
    end.write("tests.msgpack")
    expect(leaves("--slowest", "25", path: "tests.msgpack")).to eq("test_4 4")
  end

  it "keep a sample with the wait for a core that was cut off its end" do
    SketchedProfile.new do |sketch|
      sketch.mark("job") { sketch.add("job:1;before:2", 3) }
      sketch.mark("job") { sketch.add("job:1;work:3", 1) }
      sketch.mark("job") { sketch.add("job:1;work:3;[cpu wait]", 5, state: :starved) }
      sketch.mark("job") { sketch.add("job:1;other:3", 2) }
      sketch.mark("job") { sketch.add("job:1;work:3;[cpu wait]", 6, state: :starved) }
    end.write("busy.msgpack")
    expect(leaves("--slower-than", "4ms", path: "busy.msgpack")).to eq("work 1")
  end

  it "say why they leave nothing" do
    plain = SketchedProfile.new { _1.add("main:1", 5) }.write("plain.msgpack")
    expect(run_command("report", "-f", "collapsed", "--slowest", "1", plain))
      .to have_attributes(status: 0, out: "", err: /\Apf2c: warning: the profile has no units;.*\n\z/)
    expect(run_command("report", "--slower-than", "1", file).err).to include("than 1 s; the slowest took 210 ms")
  end

  it "take the end of all the files of a directory, or of a pipe" do
    Dir.mkdir("all")
    File.rename(file, "all/a.msgpack")
    SketchedProfile.new(pid: 200) { _1.add("early:1", 100) }.write("all/b.msgpack")
    expect(leaves("--last", "10ms", path: "all")).to eq("render_9 10")
    IO.pipe do |reader, writer|
      writer.write(File.binread("all/a.msgpack"))
      writer.close
      expect(leaves("--last", "10ms", path: "/dev/fd/#{reader.fileno}")).to eq("render_9 10")
    end
  end
end
