# frozen_string_literal: true

require "json"
require "open3"

RSpec.describe "the firefox format", :tmpdir do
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

  [[], %w[-m cpu], %w[-m object-bytes], %w[--from 10ms], %w[--from 1000h], %w[--focus nothing]].each do |flags|
    it "has sound columns and indexes with #{flags.inspect}" do
      expect(FirefoxStructure.new(exported(*flags, fixture, sketched)).faults).to eq([])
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

    it "gives our totals for a real recording" do
      profile = Pf2c.profile(time_mode: :wall, interval_ms: 1, native: false) do
        Array.new(2) { Thread.new { 5.times { Array.new(20_000, &:to_s).sort && sleep(0.01) } } }.each(&:join)
      end
      profile.write("real.json")
      json = JSON.parse(File.read("real.json", encoding: "UTF-8"))
      expect(FirefoxStructure.new(json).faults).to eq([])

      reader("load", "real.json", "--session", "a")
      ours = by_name(profile.top(limit: nil).map { [_1.name, _1.self, _1.total] })
      expect(by_name(rows_in_reader(json["threads"].size))).to eq(ours).and include("Kernel#sleep")
    end
  end
end
