# frozen_string_literal: true

RSpec.describe "reports on memory", :tmpdir do
  include ReportCommands

  let(:path) { File.expand_path("../../fixtures/formats/version-1-memory.msgpack", __dir__) }
  let(:profile) { Pf2c::Profile.load(path) }

  it "applies every filter to a live metric" do
    live = ->(*flags) { shown_by("report", "-m", "live-bytes", "-f", "collapsed", *flags, path).scan(/\d+$/) }
    expect(live.call).to contain_exactly("160000", "8000000")
    expect(live.call("--to", "22ms", "--focus", "churn")).to eq(["524288"])
    expect(live.call("--ignore", "grow", "--thread", "main")).to eq(["160000"])
  end

  it "gives each metric its unit" do
    expect(shown_by("annotate", "-m", "live-bytes", path)).to include("8.0 MB 98.0% 8.0 MB 98.0% 12 in grow")
    expect(shown_by("report", "-m", "objects", "--method", "keep", path)).to include("Total 1,000 (50.0% of objects)")
    expect(shown_by("report", "-m", "io-time", path)).to include("12.00 100.0% 3 /app/app.rb:5 show read")
    expect(profile.top(metric: :live_bytes).first).to have_attributes(name: "String#<<", self: 8_000_000)
    expect(profile.top(metric: :io_time).first).to have_attributes(name: "IO#read", self: 12.0)
  end

  it "gives the totals and the counters to Ruby" do
    expect(profile.stats).to include(
      samples: 3, totals: include(objects: 2000, live_bytes: 8_160_000, io_time: 12.0),
      counters: { rss: { first: 20_000_000, last: 29_000_000, peak: 29_000_000 } }
    )
  end

  it "compares two snapshots by what is live, unless told otherwise" do
    shown_by("report", "--to", "5ms", "-o", "early.msgpack", path)
    expect(shown_by("diff", "early.msgpack", path)).to include("+8.0 MB 0 B 8.0 MB /app/app.rb:12 grow malloc")
    expect(shown_by("diff", "-m", "wall", "early.msgpack", path)).to start_with("wall time:")
    expect(run_command("diff", "--fail-over", "5", "early.msgpack", path))
      .to have_attributes(status: 1, err: /app.rb:12 adds 8.0 MB/)
  end
end
