# frozen_string_literal: true

require "pf2c/cli/top"

RSpec.describe "pf2c top", :once, :tmpdir do
  include ReportCommands

  let(:top) { Pf2c.const_get(:CLI)::Top }
  let(:dead_pid) { spawn("true").tap { Process.wait(_1) } }

  def shop
    SketchedProfile.new do |sketch|
      [100, 100, 100].each { |ms| sketch.mark("GET /a") { sketch.add("main:1;Shop#list:12", ms) } }
      sketch.mark("GET /b") { sketch.add("main:1;Shop#pay:20;Digest#hash", 500) }
      sketch.add("main:1;Shop#list:12;[gc sweep]", 200)
      sketch.add("work:30;[gvl wait]", 250, thread: "other", state: :gvl)
      sketch.add("work:31;Kernel#sleep", 750, thread: "other", state: :blocked)
    end.write("shop.msgpack")
  end

  # A second of work for each name.
  def grow(recording, path, *names, last: false)
    names.each { |name| recording.append(path, last: last && name == names.last) { _1.add("#{name}:7", 1000) } }
  end

  def rows(text) = text.lines.grep(/\A *[\d,.]+ +[\d.]+%/).map(&:split)

  def follow(path, window_s: 2) = top::FileSource.new(path, window_s * 1_000_000).tap(&:open)

  def snapshot(source, **view) = top::Screen.new(top::View.new(**view), {}).snapshot(source.scene).squeeze(" ")

  describe "of a finished file" do
    it "shows all of it once: the GVL and who holds it, GC, lines, methods and routes" do
      expect(shown_by("top", shop).lines(chomp: true)).to include(
        "shop.msgpack, finished, all 1 s: ruby app.rb", "CPU 100.0% of one core",
        "GVL 100.0% busy; on average 0.3 threads wait, for up to 250 ms", "GC 20.0% of CPU time; 0 minor, 0 major",
        "500 25.0% 500 500 /app/app.rb:20 Shop#pay", "500 50.0% 500 50.0% Digest#hash from /app/app.rb:20",
        "1 1.0 62.5% 500.00 500.00 500.00 GET /b", "3 3.0 37.5% 100.00 100.00 100.00 GET /a", %r{50.0% held at /app}
      )
    end

    it "gives the length of a short one in milliseconds" do
      short = SketchedProfile.new { _1.add("main:1", 40) }.write("short.msgpack")
      expect(shown_by("top", short)).to include "finished, all 40 ms"
    end

    it "sorts, filters and limits as the flags say" do
      names = ->(*flags) { shown_by("top", shop, *flags).scan(%r{GET /\w}) }
      expect([names["--sort", "rate"], names["--sort", "p99"], names["--filter", "get /A"], names["-n", "1"]])
        .to eq [["GET /a", "GET /b"], ["GET /b", "GET /a"], ["GET /a"], ["GET /b"]]
      expect(shown_by("top", shop, "--filter", "sweep", "-n", "1", "--table", "methods")).to include "[gc sweep]"
      expect(shown_by("top", shop, "--filter", "zebra")).to include 'No row holds "zebra"'
      expect(shown_by("top", shop, "--metric", "gvl-delay")).to include "by GVL delay"
    end

    it "keeps the user's text from driving the terminal" do
      SketchedProfile.new(source: "/\e[2J.rb") { |s| s.mark("\e]0;x\a") { s.add("\e[31m\u202e:1", 9) } }.write("\e[H")
      expect(shown_by("top", "\e[H")).to include('\x1B[2J.rb', '\x1B]0;x\x07', '\u202E').and match(/\A[[:print:]\n]*\z/)
    end

    it "fills a screen of any size exactly" do
      source = follow(shop)
      sizes = [1, 2, 9, 39, 80, 700].product([1, 2, 3, 5, 8, 11, 15, 24, 33, 300])
      top::View::TABLES.product(sizes) do |table, (width, height)|
        lines = top::Screen.new(top::View.new(table:), {}).frame(source.scene, width, height).lines(chomp: true)
        expect([lines.size, lines.map(&:size).max]).to match [height, be <= width]
      end
    end
  end

  describe "of a file that grows" do
    it "has the figures of a report of the same window, after the older events have been dropped" do
      recording = GrowingProfile.new(Time.now.to_i - 60)
      grow(recording, "p.msgpack", "first")
      source = follow("p.msgpack", window_s: 3)
      59.times do |second|
        recording.append("p.msgpack", reset: second.zero?) do |sketch|
          sketch.add("a:1", 100 + second)
          sketch.add("b:2", 900 - second)
          sketch.add("c:3;[gvl wait]", 50, thread: "other", state: :gvl)
        end
        source.poll
        snapshot(source, metric: "gvl-delay")
      end

      %w[wall gvl-delay].each do |metric|
        report = shown_by("report", "p.msgpack", "--from", "57s", "--metric", metric, "--limit", "10")
        expect(rows(snapshot(source, table: "methods", metric:))).to eq rows(report[/^Hottest methods.*?\n\n/m])
      end
      kept = Pf2c.const_get(:Native)::Selection.new(source.scene.model).stats[:samples]
      expect([source.scene.title, kept]).to match [/the last 3 s/, be < 3 * 30]
    end

    { "plain" => :itself.to_proc, "gzipped" => Zlib.method(:gzip) }.each do |kind, wrap|
      it "keeps the stacks of a process that never resets, from #{kind} chunks that come in pieces" do
        start = Time.now.to_i - 60
        master = GrowingProfile.new(start, pid: Process.ppid)
        worker = GrowingProfile.new(start)
        bytes = Array.new(60) do |second|
          wrap[master.next_chunk(reset: second.zero?) { _1.add("watch:1", 1000) }] +
            wrap[worker.next_chunk { _1.add("step#{second}#{"_" * 900}:2", 1000) }]
        end.join
        File.binwrite("p.msgpack", bytes.slice!(0, bytes.size / 3))
        source = follow("p.msgpack")
        source.poll while File.binwrite("p.msgpack", bytes.slice!(0, 777), mode: "a").positive?

        expect(snapshot(source).scan(/watch|step\d+|lost|damaged/).uniq.sort).to eq %w[step58 step59 watch]
        expect(source.scene.model.frames.size).to be < 40 if kind == "plain"
      end
    end

    it "shows all of it once it is finished, and starts again when it is replaced" do
      recording = GrowingProfile.new(Time.now.to_i - 40)
      grow(recording, "p.msgpack", *Array.new(40) { "step#{_1}" })
      source = follow("p.msgpack")
      expect([source.over?, snapshot(source).scan(/step\d+/).uniq.sort]).to eq [false, %w[step38 step39]]

      grow(recording, "p.msgpack", "ending", last: true)
      source.poll
      expect([source.over?, snapshot(source)]).to match [true, include("finished, all 41 s", "41,000 ms in all")]

      grow(GrowingProfile.new(Time.now.to_i), "new", "anew")
      File.rename("new", "p.msgpack")
      source.poll
      expect(snapshot(source)).to include "anew", "1,000 ms in all"
    end

    it "ends the window where every process has written" do
      start = Time.now.to_i - 3
      grow(GrowingProfile.new(start), "p.msgpack", "a", "a", "a")
      grow(GrowingProfile.new(start, pid: Process.ppid), "p.msgpack", "b", "b")
      expect(snapshot(follow("p.msgpack"))).to include "CPU 200.0%"
    end

    it "says that it is stale, and ends after a count" do
      grow(GrowingProfile.new(Time.now.to_i - 100), "p.msgpack", "work")
      expect(shown_by("top", "p.msgpack", "--count", "2", "--every", "50ms").scan(/^Stale: .* \d+ s/).size).to eq 2
    end

    it "names the one process that has fallen silent" do
      start = Time.now.to_i - 9
      grow(GrowingProfile.new(start), "p.msgpack", *%w[a] * 12)
      grow(GrowingProfile.new(start, pid: Process.ppid), "p.msgpack", "b")
      expect(follow("p.msgpack").scene.alerts).to match [/\AStale in part: .* process #{Process.ppid} for \d+ s/]
    end

    it "says that the process was killed, and ends" do
      grow(GrowingProfile.new(Time.now.to_i - 20, pid: dead_pid), "p.msgpack", "work")
      expect(shown_by("top", "p.msgpack")).to include "its last 1 s", "process #{dead_pid} was killed"
    end

    it "does not take a pid of another host for one of this" do
      grow(GrowingProfile.new(Time.now.to_i - 10, pid: dead_pid, host: "far"), "p.msgpack", "work")
      expect(follow("p.msgpack")).to have_attributes(over?: false, scene: have_attributes(alerts: [/\AStale/]))
    end

    it "does not call a recording idle that has just begun" do
      GrowingProfile.new(Time.now.to_f).append("p.msgpack") { _1.add("main:1", 0.01) }
      expect(snapshot(follow("p.msgpack"))).to eq "p.msgpack: ruby app.rb\nNo samples have come yet.\n"
    end

    it "says that the process is idle" do
      GrowingProfile.new(Time.now.to_i).append("p.msgpack") { _1.add("main:1;Kernel#sleep", 900, state: :blocked) }
      expect(shown_by("top", "p.msgpack", "--count", "1")).to include "Idle: ", "pf2c threads", "Kernel#sleep"
    end
  end

  describe "of a directory" do
    def file(time) = Time.at(time).utc.strftime("./pf2c-%Y%m%dT%H%M%SZ-10s-0000abcd.msgpack")

    it "reads only the files of the window, and goes on from one period to the next" do
      start = Time.now.to_i - 10
      File.write(file(start - 500), "never read")
      recording = GrowingProfile.new(start)
      grow(recording, file(start), *Array.new(10) { "early#{_1}" }, last: true)
      source = follow(".")
      expect(source).not_to be_over

      grow(recording, file(start + 10), "late")
      source.poll
      expect(snapshot(source).scan(/early\d|late/).uniq.sort).to eq %w[early9 late]
    end

    it "shows all of a recording that has ended" do
      recording = GrowingProfile.new(1_700_000_000, pid: dead_pid)
      4.times { grow(recording, file(recording.time.round), *Array.new(10) { "step#{_1}" }, last: true) }
      expect(shown_by("top", ".")).to include "finished, all 40 s", "40,000 ms in all"
    end
  end

  it "refuses what it cannot follow, in one line" do
    File.write("notes.txt", "no profile")
    Dir.mkdir("empty")
    { [] => [2, "name one pid"], %w[missing] => [1, "cannot read missing"], %w[notes.txt] => [1, "notes.txt"],
      %w[empty] => [1, "holds no .msgpack"], [dead_pid.to_s] => [1, dead_pid.to_s], ["9" * 30] => [1, "999"],
      %w[0] => [1, "0"], [shop, "--io"] => [2, "for a pid"], [shop, "--metric", "objects"] => [1, "--allocations"],
      [shop, "--count", "0"] => [2, "--count"], [shop, "--every", "1h"] => [2, "--every"],
      [shop, "--window", "0"] => [2, "--window"] }.each do |argv, refusal|
      expect(run_command("top", *argv)).to refuse_with(*refusal)
    end
  end

  it "puts a key together that comes in pieces" do
    IO.pipe do |reader, writer|
      keyboard = top::Keyboard.new(reader)
      keys = ["a\xE6\x97", "\xA5\e[1;", "5A\xFFb\e"].flat_map { writer.write(_1) && keyboard.read }
      expect(keys).to eq ["a", "日", "\e[1;5A", "b", "\e"]
    end
  end
end
