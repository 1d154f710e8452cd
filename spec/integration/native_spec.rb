# frozen_string_literal: true

RSpec.describe "native frames", :linux, :tmpdir do
  include NativePrograms

  let(:chain) { "chain_outer(;chain_middle(;chain_inner)?)?$" }
  let(:interpreted) { { "RUBY_YJIT_ENABLE" => nil } }
  let(:arithmetic) { "def sum(n) = (n -= 1 while n > 0)\n50.times { sum(9) }\nrecord { repeat { sum(200_000) } }" }

  # The rest is the loop around the work, which on musl comes to a sixth of some runs.
  def expect_mostly(stacks, pattern) = expect(stacks.share(pattern)).to be > 0.7, "#{pattern.inspect} in\n#{stacks}"

  it "shows a chain of static functions in order, with its true shares" do
    stacks = stacks_of("require 'chain'; def caller_of_c = Chain.run; record { repeat(0.7) { caller_of_c } }")
    expect_mostly(stacks, /;Object#caller_of_c;Chain.run;run;#{chain}/)
    shares = %w[outer middle inner].map { stacks.only(/chain_outer/).share(/chain_#{_1}$/) }
    expect(shares).to match([1, 2, 3].map { be_within(0.12).of(_1 / 6.0) })
  end

  it "leaves them out with native: false" do
    expect_mostly(stacks_of("require 'chain'; record(native: false) { repeat { Chain.run } }"), /;Chain.run$/)
  end

  it "shows inlined calls with native_lines: true" do
    stacks = stacks_of("require 'chain'; record(native_lines: true) { repeat { Chain.run } }")
    expect_mostly(stacks, /;chain_(outer|middle|inner);work$/)
  end

  it "names a library that is loaded during the recording" do
    expect_mostly(stacks_of("record { require 'chain'; repeat(0.3) { Chain.run } }"), /;Chain.run;run;#{chain}/)
  end

  it "follows a thread that has released the GVL", :timers do
    stacks = stacks_of("require 'chain'; record { Thread.new { repeat(0.3) { Chain.run_without_gvl } }.join }")
    expect_mostly(stacks, /;Chain.run_without_gvl;run_without_gvl;.*#{chain}/)
  end

  it "follows the garbage collector" do
    stacks = stacks_of("require 'chain'; $kept = Chain.slow_to_mark; record { repeat(0.3) { GC.start } }")
    expect_mostly(stacks.only(/chain_outer/), /;GC.start;\[gc mark\];(.*;)?mark_slowly;#{chain}/)
  end

  it "leaves out what set a collection off" do
    stacks = stacks_of("record { repeat { 'text' * 3 } }").only(/;\[gc .*;gc_/)
    skip "this Ruby has no names for its static functions" if stacks.weights.empty?
    expect_mostly(stacks, /;\[gc \w+\];(gc_|garbage_collect)/)
  end

  it "works in a fiber and in a forked child" do
    stacks = stacks_of(<<~RUBY)
      require "chain"
      Pf2c.profile { repeat(0.02) { Chain.run } }
      Process.wait(fork { record { Fiber.new { repeat { Chain.run } }.resume } })
    RUBY
    expect_mostly(stacks, /;Chain.run;run;#{chain}/)
  end

  it "survives libraries that come and go in other threads, and forks meanwhile" do
    FileUtils.cp(File.join(NativePrograms.directory, "chain.so"), "copy.so")
    stacks = stacks_of(<<~RUBY)
      require "chain"
      record do
        loader = Thread.new { repeat(0.2) { Chain.load_and_unload("./copy.so") } }
        5.times { Process.wait(fork { Chain.run && exit!(0) }) && ($?.success? or abort "the child failed") }
        loader.join
      end
    RUBY
    expect(stacks.only(/;Chain.load_and_unload;load_and_unload;/).weights).not_to be_empty
    expect(stacks.only(/\[[yz]jit\];.*chain_middle|\[generated code\]/).weights).to be_empty
  end

  it "shows nothing of a C method beneath the C method that it calls" do
    stacks = stacks_of("require 'chain'; record { repeat { [Chain].map(&:run); [Chain].lazy.map(&:run).to_a } }")
    expect_mostly(stacks, /;Chain.run;run;#{chain}/)
  end

  it "adds nothing to plain Ruby code" do
    expect_mostly(stacks_of(arithmetic, env: interpreted), /;Object#sum$/)
  end

  it "finds the interpreter in a stripped libruby" do
    stacks = stacks_of(<<~RUBY, env: stripped_libruby)
      require "chain"
      text = "a" * 100_000
      record { repeat { Chain.run }; repeat(0.3) { text.tr("a", "b") } }
    RUBY
    expect_mostly(stacks.only(/Chain.run/), /;Chain.run;run;#{chain}/)
    expect_mostly(stacks.only(/String#tr/), /;String#tr(;[^;]+){0,1};libruby[^;]*\+0x\h+(;[^;]+){0,4}$/)
  end

  it "names generated code from a perf map, and takes none for the JIT's" do
    stacks = stacks_of(<<~RUBY)
      require "chain"
      named, unnamed = Chain.generate, Chain.generate
      File.write(map = "/tmp/perf-\#$$.map", "0x\#{named.to_s(16)} 10 count down\\n", mode: "a")
      at_exit { File.unlink(map) }
      def one(code) = Chain.run_generated(code)
      def other(code) = Chain.run_generated(code)
      record { repeat { one(named) }; repeat { other(unnamed) } }
    RUBY
    expect_mostly(stacks.only(/#one/), /;Chain.run_generated;count down$/)
    expect_mostly(stacks.only(/#other/), /;Chain.run_generated;\[generated code\]$/)
  end

  %w[yjit zjit].each do |jit|
    next unless RubyVM.const_defined?(jit.upcase)

    it "shows compiled code as [#{jit}] under its method" do
      expect_mostly(stacks_of(arithmetic, "--#{jit}", env: interpreted), /;Object#sum;\[#{jit}\]$/)
    end

    it "does not count the work of #{jit}'s compiler, or a C method, as compiled code" do
      stacks = stacks_of(<<~RUBY, "--#{jit}", "--#{jit}-call-threshold=1", env: interpreted)
        require "chain"
        def fresh = eval("def callee(n) = n.odd? ? [n].size : n.to_s; def calling(n) = callee(n) + callee(n + 2)")
        def caller_of_c = Chain.run
        record { repeat { fresh && calling(1) }; repeat { caller_of_c } }
      RUBY
      expect(stacks.only(/\[#{jit}\].*_stub_hit/).weights).to be_empty
      expect_mostly(stacks.only(/chain_outer/), /;Object#caller_of_c;Chain.run;run;#{chain}/)
    end
  end
end
