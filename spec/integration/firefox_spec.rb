# frozen_string_literal: true

require "json"
require "open3"

RSpec.describe "the firefox format", :any_jit, :tmpdir do
  include ReportCommands

  let(:fixture) { File.expand_path("../fixtures/formats/version-1.msgpack", __dir__) }
  let(:sketched) do
    SketchedProfile.new do |sketch|
      sketch.add("main:1;</script>:2;gsub;c/onig_match", 3, labels: { route: "/cart" })
      sketch.add("main:1;</script>:2;c/[yjit]", 1, labels: { route: "/cart" })
      2.times { sketch.add("main:3;sleep", 50, state: :blocked) }
      sketch.add("main:3;sleep;[gvl wait]", 2, state: :gvl)
      sketch.add("main:3;sleep", 1)
      sketch.add("", 4, thread: "new")
    end.write("sketched.msgpack")
  end

  def exported(*) = JSON.parse(shown_by("report", "-f", "firefox", *))

  def weight_by_category(profile)
    frames, stacks = profile["shared"].values_at("frameTable", "stackTable")
    pairs = profile["threads"].flat_map { _1["samples"].values_at("stack", "weight").transpose }
    pairs.each_with_object(Hash.new(0)) do |(stack, weight), sums|
      sums[profile["meta"]["categories"][frames["category"][stacks["frame"][stack]]]["name"]] += weight
    end
  end

  [[], %w[-m cpu], %w[-m object-bytes], %w[-m live-bytes], %w[--from 10ms]].each do |flags|
    it "has sound columns and indexes with #{flags.inspect}" do
      expect(FirefoxStructure.new(exported(*flags, fixture, sketched, LeakProfile.write)).faults).to eq([])
    end
  end

  [%w[--from 1000h], %w[--focus nothing]].each do |flags|
    it "is sound when #{flags.inspect} leaves no samples" do
      result = run_command("report", "-f", "firefox", *flags, fixture, sketched, LeakProfile.write)
      expect(FirefoxStructure.new(JSON.parse(result.out)).faults).to eq([])
    end
  end

  it "is checked by a test that can fail" do
    profile = exported(sketched)
    profile["shared"]["funcTable"]["name"][0] = 9999
    profile["threads"][0]["samples"]["time"].reverse!
    expect(FirefoxStructure.new(profile).faults).to eq(["funcTable.name", "samples: time order"])
  end

  it "puts each sample in its category" do
    expect(weight_by_category(exported(sketched)).transform_values(&:round)).to eq(
      "Native" => 3, "JIT" => 1, "Idle" => 100, "GVL wait" => 2, "C method" => 1, "Other" => 4
    )
  end

  it "joins samples into markers for waits and labels" do
    profile = exported(sketched)
    names, *rest = profile["threads"][0]["markers"].values_at("name", "startTime", "endTime", "data")
    expect(profile["shared"]["stringArray"].values_at(*names).zip(*rest)).to match(
      [["Labels", 0, 4, include("labels" => "route=/cart")], ["Blocked", 4, 104, Hash],
       ["Waiting for the GVL", 104, 106, Hash]]
    )
  end

  it "spreads a long wait over its time" do
    times = exported(sketched)["threads"][0]["samples"]["time"]
    expect(times.each_cons(2).map { |earlier, later| later - earlier }.max).to be <= 4
  end

  it "carries the profile's own markers and counters" do
    profile = exported(fixture)
    expect(profile["counters"].map { _1["name"] }).to include("rss")
    expect(profile["shared"]["stringArray"]).to include("marker37")
  end

  it "has the objects' classes, and only the frees that come before the end of the range" do
    thread = exported("--to", "3s", LeakProfile.write).dig("threads", 0)

    expect(thread["jsAllocations"].values_at("className", "weight").transpose)
      .to eq([["String", 4000], ["Array", 40_000]] * 3)
    expect(thread["nativeAllocations"].values_at("time", "weight", "memoryAddress").transpose)
      .to match([[300, 2**20, 1], [1300, 2**20, 3], [2300, 2**20, 4], [2300, -(2**20), 1]])
  end

  describe "in the Firefox Profiler's own reader", :once do
    def reader(*arguments)
      program = File.expand_path("../../node_modules/.bin/profiler-cli", __dir__)
      settings = { "PROFILER_CLI_NO_SYMBOLICATE" => "1", "PROFILER_CLI_SESSION_DIR" => Dir.pwd }
      Open3.capture3(settings, program, *arguments)
    end

    # On a busy machine `load` gives up while its daemon is still starting, so only the questions count.
    def ask(*question)
      errors = nil
      60.times do
        answer, errors, status = reader(*question, "--session", "a", "--json")
        return JSON.parse(answer.force_encoding("UTF-8")) if status.success?

        sleep 0.5
      end
      raise "profiler-cli did not answer: #{errors}"
    end

    # Thread by thread: the reader forgets the weights when it merges threads.
    def rows_in_reader(threads)
      functions = Array.new(threads) do |index|
        ask("thread", "functions", "--thread", "t-#{index}", "--include-idle", "--limit", "0")["functions"]
      end
      functions.flatten.map { _1.values_at("name", "selfSamples", "totalSamples") }
    end

    def by_name(rows)
      rows.group_by(&:first).transform_values { |same| [same.sum { _1[1] }.round(3), same.sum { _1[2] }.round(3)] }
    end

    after { reader("stop", "a") }

    it "gives the bytes allocated and still alive, the markers with their data and stacks, and the counters" do
      Pf2c::Profile.load(LeakProfile.write).write("leak.json")
      reader("load", "leak.json", "--session", "a")
      selves = %w[js-allocations native-allocations native-retained-allocations].map do |strategy|
        functions = ask("thread", "functions", "--thread", "t-0", "--strategy", strategy)["functions"]
        functions.to_h { _1.values_at("name", "selfSamples") }.select { |_name, bytes| bytes.positive? }
      end
      queries = ask("thread", "markers", "--thread", "t-0", "--list", "--search", "SELECT")["flatMarkers"]

      expect(selves).to eq([{ "Page#render" => 400_000, "Cache#keep" => 40_000 }, { "grow_buffer" => 10 * (2**20) },
                            { "grow_buffer" => 2 * (2**20) }])
      expect(queries.map { _1["data"] })
        .to eq(%w[/even /odd].map { { "details" => "sql=#{LeakProfile::QUERY}", "labels" => "route=#{_1}" } } * 5)
      expect(ask("marker", "stack", queries.first["handle"]).dig("stack", "frames").map { _1["name"] })
        .to eq(%w[Page#load App#call])
      expect(ask("counter", "list")["counters"].map { _1["label"] }).to match_array(LeakProfile::COUNTERS.keys)
    end

    it "gives our totals for a real recording" do
      profile = Pf2c.profile(time_mode: :wall, interval_ms: 1, native: false) do
        Array.new(2) { Thread.new { 5.times { Array.new(20_000, &:to_s).sort && sleep(0.01) } } }.each(&:join)
      end
      profile.write("real.json")
      json = JSON.parse(File.read("real.json", encoding: "UTF-8"))
      expect(FirefoxStructure.new(json).faults).to eq([])

      reader("load", "real.json", "--session", "a")
      ours = by_name(profile.top(limit: nil).map { [_1.name, _1.self, _1.total] })
      # Our tables fold a block into its method, and the reader's do not.
      blocks, methods = rows_in_reader(json["threads"].size).partition { _1.first.start_with?("block ") }
      folded = blocks.flat_map { |name, *| [name, name[/ in (.*)/, 1]] }
      expect(by_name(methods).except(*folded)).to eq(ours.except(*folded)).and include("Kernel#sleep")
      expect((blocks + methods).sum { _1[1] }).to be_within(0.01).of(ours.values.sum(&:first))
    end
  end
end
