# frozen_string_literal: true

RSpec.describe "pf2c diff", :tmpdir do
  include ReportCommands

  def recording(name, parse: 3, query: 2, source: "/one/app.rb")
    SketchedProfile.new(source:) do |sketch|
      100.times do
        { parse:, query:, render: 5 }.each { |method, ticks| ticks.times { sketch.add("main:1;#{method}:2", 1) } }
      end
    end.write(name)
  end

  let(:before) { recording("before") }
  let(:slower) { recording("slower", query: 3, source: "/another/checkout/app.rb") }

  it "passes the same work" do
    expect(shown_by("diff", "--fail-over", "5", before, recording("same"))).to include("No method changed")
  end

  it "fails on a regression, by name" do
    expect(run_command("diff", "--fail-over", "5%", before, slower)).to have_attributes(
      status: 1, out: /Grew\n.*\n *\+10.0% .* 200 +300 +self +query +\S+checkout.app.rb:1\n/,
      err: "pf2c: query adds 10.0% to the wall time, which is over the limit of 5%\n"
    )
  end

  it "only lists a regression without a limit, or under it" do
    expect(shown_by("diff", before, slower)).to include("query")
    expect(shown_by("diff", "--fail-over", "12.5", before, slower)).to include("query")
    expect(shown_by("diff", "--fail-over", "0", slower, before)).to include("Shrank")
  end

  it "fails even if nobody reads the report" do
    out = StringIO.new(+"")
    out.define_singleton_method(:write) { |*| raise Errno::EPIPE }
    expect(run_command("diff", "--fail-over", "5", before, slower, out:).status).to eq(1)
  end

  it "refuses what it cannot compare" do
    expect(run_command("diff", before)).to refuse_with(2, "two profiles")
    expect(run_command("diff", "--fail-over", "-5", before, slower)).to refuse_with(2, "a percentage")
    expect(run_command("diff", "--absolute", "--relative", before, slower)).to refuse_with(2, "not both")
    expect(run_command("diff", "--focus", "nothing", before, slower)).to refuse_with(1, "first profile has no wall")
    expect(run_command("diff", "--thread", "web", before, slower)).to refuse_with(1, "before: the profile has no")
  end
end
