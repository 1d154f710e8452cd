# frozen_string_literal: true

require "json"

RSpec.describe "pf2c why", :tmpdir do
  include ReportCommands

  let!(:file) do
    SketchedProfile.new(source: File.expand_path("app.rb")) do |sketch|
      sketch.add("main:4;crunch:20", 600)
      sketch.add("main:5;fetch:30;read", 300, state: :blocked)
      sketch.add("main:6", 10)
      sketch.add("ping:9;[gvl wait]", 500, thread: "pinger", state: :gvl)
    end.write("a.msgpack")
  end

  it "explains a program that has no units, and names who held the GVL" do
    expect(shown_by("why", file)).to start_with(<<~TEXT)
      The program took 1,410 ms, summed over its threads, idle time aside:
      600 ms running crunch app.rb:20
      500 ms waiting for the GVL
      held by thread main, running crunch app.rb:20
      300 ms in fetch, waiting on read app.rb:30
    TEXT
  end

  it "shows more with --limit, and takes filters" do
    expect(shown_by("why", "--limit", "all", "--thread", "main", file))
      .to include("10 ms running main app.rb:6").and(satisfy { !_1.include?("waiting for the GVL") })
  end

  it "gives the same as JSON" do
    answer = JSON.parse(run_command("why", "--json", file).out)
    expect(answer).to include("units" => [], "findings" => be_an(Array), "notes" => [include("kind" => "no_units")])
    expect(answer.dig("explanations", 0, "causes", 1)).to include(
      "kind" => "gvl", "time_ms" => 500, "file" => File.expand_path("app.rb"), "line" => 9,
      "holders" => [include("thread" => "main", "method" => "crunch", "line" => 20, "doing" => "code")]
    )
  end

  it "names the unit that held the GVL, although a label leaves it out" do
    SketchedProfile.new(source: File.expand_path("app.rb")) do |sketch|
      report = { labels: { route: "/report" } }
      ping = { thread: "pinger", labels: { route: "/ping" } }
      sketch.mark("GET /report", **report) { sketch.add("crunch:20", 600, **report) }
      sketch.mark("GET /ping", **ping) { sketch.add("ping:9;[gvl wait]", 500, state: :gvl, **ping) }
    end.write("b.msgpack")
    expect(shown_by("why", "--label", "route=/ping", "b.msgpack")).to include("held by GET /report, running crunch")
  end

  it "says when the filters leave nothing" do
    expect(shown_by("why", "--from", "1h", file)).to eq "Note: nothing matches the filters.\n"
  end

  it "refuses a metric and --mine, and needs a file" do
    expect(run_command("why", "--metric", "cpu", file)).to refuse_with(2, "invalid option: --metric")
    expect(run_command("why", "--mine", file)).to refuse_with(2, "invalid option: --mine")
    expect(run_command("why")).to refuse_with(2, "name a profile")
  end

  it "puts a recorded tail down to the wait that caused it", :programs do
    record(<<~RUBY, "--time-mode", "wall", ruby: ["-I", File.join(Programs::ROOT, "lib")])
      require "pf2c"
      def fetch_rates = sleep(0.1)
      Array.new(10) { Thread.new { 10.times { |n| Pf2c.mark("GET /cart") { n == 5 ? fetch_rates : sleep(0.001) } } } }
           .each(&:join)
    RUBY
    tail = JSON.parse(run_command("why", "--json", "profile.msgpack").out).dig("explanations", 0)
    expect(tail).to include("kind" => "tail", "unit" => "GET /cart")
    expect(tail["causes"]).to include(include("kind" => "wait", "method" => /fetch_rates/, "line" => 2))
  end
end
