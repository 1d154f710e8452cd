# frozen_string_literal: true

RSpec.describe "pf2c perf", :linux, :tmpdir do
  include PerfPrograms

  def pf2c_perf(*, env: {}) = run_ruby(PerfPrograms::EXE, "perf", *, env: { "HOME" => Dir.pwd, **env })

  def with_stand_in(script)
    File.write("perf", "#!/bin/sh\n#{script}\n", perm: 0o755)
    pf2c_perf("--", RbConfig.ruby, env: { "PATH" => Dir.pwd })
  end

  def fail_with(status, message) = have_attributes(status: have_attributes(exitstatus: status), err: message)

  it "needs a command that exists, and a frequency that is one" do
    expect(pf2c_perf).to fail_with(2, /\Apf2c: name a command.*\n\z/)
    expect(pf2c_perf("-F", "0", "true")).to fail_with(2, /\Apf2c: --frequency takes.*\n\z/)
    expect(pf2c_perf("./absent")).to fail_with(127, "pf2c: cannot run ./absent: No such file or directory\n")
  end

  it "says where to get perf" do
    run = pf2c_perf(RbConfig.ruby, env: { "PATH" => Dir.pwd })

    expect(run).to fail_with(1, /\Apf2c: perf is not.*linux-perf.*\n\z/)
  end

  it "explains a forbidden perf" do
    run = with_stand_in("echo 'Error:\nAccess to performance monitoring is limited.'; exit 255")

    expect(run).to fail_with(1, /\Apf2c: perf is forbidden here: .*(perf_event_paranoid|CAP_PERFMON).*\n\z/)
    expect(Dir.children(".")).to eq(["perf"])
  end

  it "passes on any other complaint" do
    expect(with_stand_in("echo 'WARNING: perf not found for kernel 6.8' >&2; exit 2"))
      .to fail_with(1, "pf2c: perf does not work here: WARNING: perf not found for kernel 6.8\n")
  end

  describe "with the real perf", :once do
    # While it works, a process takes a name of its own: that tells which samples should have the chain.
    let(:program) { <<~RUBY }
      require "zlib"
      class Chain
        def outer = middle
        def middle = Pf2c::Perf.frame("batch") { 20.times { inner } }
        def inner
          sum = 0
          sum += 1 while sum < 20_000
          return Zlib.crc32("x" * 100_000, sum)
        end
      end
      def work(name)
        chain = Chain.new
        50.times { chain.outer }
        stop = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + 0.4
        File.write("/proc/self/comm", name)
        chain.outer while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < stop
        File.write("/proc/self/comm", "ruby")
      end
      work("parent")
      Process.wait(fork { work("child") })
      exit 3
    RUBY

    def whole_chain = /ruby::Chain#inner app.rb:5.*ruby::batch.*Chain#middle.*Chain#outer.*Object#work/m

    # Each leaves perf with another address for libruby, as `bundle exec ruby` does.
    def through_execs = [RbConfig.ruby, "--disable-gems", "-e", "exec(*ARGV)"] * 4

    def samples_by_command
      text, = Open3.capture3({ "HOME" => Dir.pwd }, *%w[perf script -i out.data -F comm,ip,sym --no-inline])
      text.split("\n\n").group_by { _1[/\S+/] }
    end

    def skip_without_perf(text)
      skip text if text.match?(/perf is (forbidden|not installed)|perf does not work here/)
    end

    it "lets a program finish its own shutdown on Ctrl-C" do
      script = "trap('INT') { sleep 0.3; puts :clean; exit 5 }; puts :ready; $stdout.flush; sleep"
      command = [RbConfig.ruby, PerfPrograms::EXE, "perf", "-q", RbConfig.ruby, "-e", script]
      Open3.popen3({ "HOME" => Dir.pwd }, *command, pgroup: true) do |_input, out, err, waiter|
        skip_without_perf(err.read) unless out.gets
        Process.kill("INT", -waiter.pid)

        expect([out.read, waiter.value.exitstatus]).to eq(["clean\n", 5])
      end
    end

    it "says when perf has fallen behind" do
      run = pf2c_perf("-q", "-F", "2000", "--", RbConfig.ruby, "-r#{Programs::WORK}", "-e", <<~RUBY)
        siblings = File.read("/proc/\#{Process.ppid}/task/\#{Process.ppid}/children").split.map(&:to_i)
        perf = siblings.find { File.read("/proc/\#{_1}/comm").start_with?("perf") }
        Process.kill(:STOP, perf) && burn(1200)
        Process.kill(:CONT, perf) && sleep(0.3)
        burn(20)
      RUBY
      skip_without_perf(run.err)
      expect(run.err).to match(/\Apf2c: warning: perf fell behind.*\n\z/)
    end

    it "wraps the methods of a library that -r names" do
      File.write("heavy.rb", "def slow_load = 1\n")
      run = pf2c_perf("--", RbConfig.ruby, "-r./heavy", "-e", "")
      skip_without_perf(run.err)

      expect(File.read(Dir["perf.data.jit/*.{txt,tsv}"].fetch(0))).to match(/^wrapped.*slow_load/)
    end

    { "interpreted" => "--disable-yjit", "under YJIT" => "--yjit", "under --yjit-perf" => "--yjit-perf",
      "under ZJIT" => "--zjit" }.each do |mode, flag|
      it "shows the whole Ruby chain in most samples, after exec and fork, #{mode}", yjit: mode.match?(/yjit/i) do
        skip "this Ruby has no ZJIT" if flag == "--zjit" && !defined?(RubyVM::ZJIT)
        File.write("app.rb", program)
        run = pf2c_perf("-o", "out.data", "-F", "299", "--", *through_execs, RbConfig.ruby, flag, "app.rb")
        skip_without_perf(run.err)

        expect(run).to fail_with(3, /methods: \d+ wrapped.*\npf2c: wrote out.data/)
        samples_by_command.values_at("parent", "child").each do |samples|
          expect(samples.size).to be > 20
          expect(samples.grep(whole_chain).size).to be >= 0.8 * samples.size # of only about a hundred
        end
        expect(Dir.children(".")).to contain_exactly("app.rb", "out.data", "out.data.jit")
      end
    end
  end
end
