# frozen_string_literal: true

RSpec.describe "the drain", :any_jit, :programs, :tmpdir do
  def profile(source, *flags)
    answer_of(<<~RUBY, *flags, env: { "RUBY_YJIT_ENABLE" => nil })
      def work = burn(1500)
      Pf2c.start(out: "profile.msgpack", interval_ms: 1, time_mode: :wall, flush_s: 100)
      #{source}
      Pf2c.stop
    RUBY
  end

  it "is the postponed job's as a rule, a few times a second, and keeps the native frames", :linux do
    profile(<<~RUBY)
      def translate = (deadline = cpu_ms + 1500; ("ab" * 20_000).tr("a", "b") while cpu_ms < deadline)
      translate
    RUBY
    expect(stats[:job_drains]).to be_between(3, stats[:duration_ms] / 200).and be > stats[:background_drains]
    expect(stacks.ms("Object#translate")).to be > 1400
    expect(stacks.ms("String#tr;")).to be > 0.8 * stacks.ms("String#tr") if Programs.linux?
  end

  it "is the background thread's alone under a JIT", :layout, :yjit do
    profile("work", "--yjit")
    expect(stats).to include(job_drains: 0, background_drains: be >= 5)
    expect(stacks.ms("Object#work")).to be > 1400
  end

  it "passes to the background thread when a JIT is turned on", :yjit, :layout do
    profile("RubyVM::YJIT.enable; work")
    expect(stats).to include(job_drains: be <= 1, background_drains: be >= 5)
  end

  it "is the background thread's during a long C call", :layout do
    profile(<<~RUBY)
      def long_call = libc("system", :voidp, need_gvl: true).call("sleep 1")
      long_call
    RUBY
    expect(stats[:background_drains]).to be_positive
    expect(stacks.ms("Object#long_call")).to be > 900
  end

  it "is the background thread's in an idle process", :layout do
    profile("def brief = burn(20); brief; sleep 1")
    expect(stats[:background_drains]).to be_positive
    expect(stacks.ms("Object#brief")).to be_positive
  end

  it "converts the names of classes and labels from other encodings" do
    answer_of(<<~RUBY)
      shop = eval("class Café; self; end".encode("ISO-8859-1"))
      Pf2c.start(out: "profile.msgpack", allocations: true, allocation_interval: 1)
      Pf2c.label(town: "東京".encode("Shift_JIS")) { shop.new }
      Pf2c.stop
    RUBY
    expect(report("--metric", "objects", "--group-by", "class", "--label", "town=東京")).to include("Café")
  end
end
