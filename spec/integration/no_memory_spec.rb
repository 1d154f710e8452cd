# frozen_string_literal: true

RSpec.describe "a start in which Ruby runs out of memory", :any_ruby, :linux, :programs, :tmpdir do
  def answer_short_of_memory(source)
    skip "a static Ruby's functions cannot be replaced" unless RbConfig::CONFIG["ENABLE_SHARED"] == "yes"
    NativePrograms.build("no_memory", "no_memory.so")
    libraries = [*ENV.fetch("LD_PRELOAD", nil), File.expand_path("no_memory.so")]
    answer_of(source, env: { "LD_PRELOAD" => libraries.join(" ") })
  end

  it "is refused, or records only time and says so, and the next one works", :aggregate_failures do
    refusal, notices, objects = answer_short_of_memory(<<~RUBY)
      def attempt = Pf2c.profile(allocations: true, allocation_interval: 1) { 1000.times { [_1] } }
      ENV["NO_MEMORY_FOR"] = "gc"
      refusal = (attempt rescue $!.message)
      ENV["NO_MEMORY_FOR"] = "objects"
      notices = attempt.stats[:notices]
      ENV.delete("NO_MEMORY_FOR")
      answer [refusal, notices, attempt.top(metric: :objects).map(&:total).max]
    RUBY
    expect(refusal).to include("memory")
    expect(notices).to include(/Memory ran out/)
    expect(objects).to be >= 1000
  end
end
