# frozen_string_literal: true

RSpec.describe "counters", :programs, :tmpdir do
  # Firefox JSON holds the steps between readings.
  def counters
    json = StringIO.new.tap { Pf2c::Profile.load("profile.msgpack").write(_1, format: :firefox) }.string
    JSON.parse(json).fetch("counters").to_h { [_1["name"], _1.dig("samples", "count")] }
  end

  it "follows the process and the heap from the start to the end", :linux do
    majors, jit = answer_of(<<~RUBY)
      Pf2c.start(out: "profile.msgpack")
      $kept = Array.new(200_000) { "x" * 100 }
      GC.start
      answer [GC.stat(:major_gc_count), defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled?]
      Pf2c.stop
    RUBY
    expect(counters["rss"].drop(1).sum).to be > 20_000_000 if Programs.linux?
    expect(counters["heap slots"].drop(1).sum).to be > 150_000
    expect(counters["major GCs"].sum).to be_between(majors, majors + 1)
    expect(counters.key?("yjit code")).to eq jit == true
  end

  it "says when YJIT has no room left", :any_jit, :layout, :yjit do
    answer_of(<<~'RUBY', "--yjit-exec-mem-size=1", "--yjit-call-threshold=1")
      Pf2c.profile(out: "roomy.msgpack") { nil }
      Pf2c.start(out: "profile.msgpack")
      300.times { |at| send(eval("def m#{at}(a) = " + "a.to_s.size + [a, #{at}].max + " * 8 + "0"), 1) }
      Pf2c.stop
    RUBY
    expect(counters["jit full"]).to eq [1]
    expect(Pf2c::Profile.load("roomy.msgpack").stats[:counters]).not_to include(:jit_full)
  end

  it "has what a CPU quota throttled during the recording", :any_jit, :linux do
    NativePrograms.build("other_cgroups", "cgroups.so")
    File.write("cgroup", "0::/\n")
    File.write("cpu.max", "50000 100000\n")
    File.write("cpu.stat", "throttled_usec 1000\n")
    preload = [*ENV.fetch("LD_PRELOAD", nil), File.expand_path("cgroups.so")].join(" ")
    answer_of(<<~RUBY, env: { "LD_PRELOAD" => preload })
      Pf2c.start(out: "profile.msgpack", time_mode: :wall)
      Pf2c.snapshot
      File.write("next", "throttled_usec 71000\\n")
      File.rename("next", "cpu.stat")
      sleep 0.12
      Pf2c.stop
    RUBY
    expect([counters["cpu throttled"].max, counters["cpu quota"]]).to eq [70_000, [500]]
  end

  it "says why each collection began" do
    answer_of(<<~RUBY)
      Pf2c.start(out: "profile.msgpack")
      GC.start
      Object.new until GC.latest_gc_info(:gc_by) == :newobj
      String.new(capacity: 1 << 24) until GC.latest_gc_info(:gc_by) == :malloc
      Pf2c.stop
    RUBY
    causes = report("--markers").scan(/by=(\w+)/).flatten
    expect(causes).to include("method", a_string_matching(/newobj|nofree|oldgen/), a_string_matching(/malloc/))
  end

  it "reads the JIT's sizes as a thread wakes, and swallows nothing that is raised into it", :any_jit, :layout, :yjit do
    outcome = answer_of(<<~RUBY, "--yjit")
      Pf2c.start(out: "profile.msgpack", time_mode: :wall)
      real = RubyVM::YJIT.method(:runtime_stats)
      RubyVM::YJIT.singleton_class.remove_method(:runtime_stats)
      once = [Thread.current]
      RubyVM::YJIT.define_singleton_method(:runtime_stats) do |*key|
        once.pop&.raise("planned")
        real.call(*key)
      end
      begin
        3000.times { sleep 0.01 }
      rescue RuntimeError => e
        answer e.message
      end
    RUBY
    expect(outcome).to eq "planned"
  end
end
