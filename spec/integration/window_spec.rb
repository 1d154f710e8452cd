# frozen_string_literal: true

RSpec.describe "a window on a recording", :any_jit, :programs, :tmpdir do
  it "needs nothing of the file, and holds nothing of what came before", :once do
    answer = answer_of(<<~RUBY)
      def inside = burn(30)
      Pf2c.start(out: "profile.msgpack", interval_ms: 0.2, flush_s: 0.01)
      600.times { |n| send(eval("def earlier_\#{n}_\#{"x" * 100} = burn(0.3)")) }
      Pf2c.snapshot
      File.truncate("profile.msgpack", 0)
      window = Pf2c.profile { inside }
      window.write("window.msgpack")
      answer(bytes: window.instance_variable_get(:@bytes).bytesize, notices: window.stats[:notices].grep(/missing/))
    RUBY
    expect(answer).to match(bytes: be < 8000, notices: [])
    expect(stacks("window.msgpack").ms("inside")).to be > 20
  end

  it "may nest and overlap, and takes nothing from the recording" do
    answer_of(<<~RUBY)
      def one = burn(60)
      def two = burn(60)
      Pf2c.start(out: "profile.msgpack", interval_ms: 1)
      Pf2c.profile(out: "outer.msgpack") { one; Pf2c.profile(out: "inner.msgpack") { two } }
    RUBY
    expect(%w[inner outer profile].map { |name| %w[one two].map { stacks("#{name}.msgpack").ms("##{_1}") } })
      .to match [[be < 2, be_within(20).of(60)], *[all(be_within(20).of(60))] * 2]
  end

  it "holds the children that its block forks" do
    answer_of(<<~RUBY)
      def forked = burn(30)
      Pf2c.start(interval_ms: 1)
      Pf2c.profile(out: "window.msgpack") { Process.wait(fork { forked }) }
    RUBY
    expect(stacks("window.msgpack").ms("forked")).to be > 20
  end

  it "does not write to the output that is configured for the program" do
    result = run_ruby("def before = burn(30); before; Pf2c.profile { burn(1) }", "-rpf2c/autorun",
                      env: { "PF2C_INTERVAL_MS" => "1" })
    expect([result.errors, stacks.ms("before")]).to match ["", be > 20]
  end
end
