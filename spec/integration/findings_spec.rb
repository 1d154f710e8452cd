# frozen_string_literal: true

RSpec.describe "the findings of pf2c why", :programs, :tmpdir do
  def findings(kind)
    answer = JSON.parse(run(*Programs::COMMAND, "why", "--json", "profile.msgpack").output)
    answer["findings"].select { _1["kind"] == kind }
  end

  it "name a line that raises, with about the time that the program measured" do
    took = answer_of(<<~RUBY)
      def number(text) = (Integer(text) rescue nil)
      Pf2c.start(out: "profile.msgpack", interval_ms: 1)
      began = cpu_ms
      2000.times { number("x") } while cpu_ms - began < 200
      answer cpu_ms - began
      Pf2c.stop
    RUBY
    expect(findings("exceptions")).to match [include("line" => 1, "cost_ms" => be_between(took * 0.4, took * 1.3),
                                                     "figures" => include("class" => "ArgumentError"))]
  end

  it "name the line that sets collections off, and their cause", :any_jit do
    answer_of(<<~RUBY)
      Pf2c.start(out: "profile.msgpack", interval_ms: 1)
      began = cpu_ms
      GC.start while cpu_ms - began < 300 || GC.count < 20
      Pf2c.stop
    RUBY
    expect(findings("gc")).to match [include("line" => 3, "figures" => include("by" => "method"))]
  end
end
