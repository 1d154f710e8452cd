# frozen_string_literal: true

RSpec.describe "a recording across processes", :programs, :tmpdir do
  def expect_quiet_success(result) = expect(result).to have_attributes(errors: "", status: be_success)

  def process_count(...) = tracks(...).map { _1["pid"] }.uniq.size

  let(:parts) { %w[before child parent last].map { "def #{_1}_work = burn(120)\n" }.join }

  describe "that fork" do
    it "has a track for each, and counts nothing twice" do
      expect_quiet_success record(<<~RUBY, "--interval-ms", "1")
        #{parts}
        before_work
        Process.wait(fork { Process.wait(fork { child_work }); child_work; exit! 0 })
        parent_work
      RUBY
      expect(%w[before child parent].map { stacks.ms("#{_1}_work") })
        .to match [be_within(25).of(120), be_within(50).of(240), be_within(25).of(120)]
      expect(process_count).to eq 3
    end

    it "follows a fork from a thread, while others are busy" do
      answer_of(<<~RUBY)
        #{parts}
        Pf2c.start(out: "profile.msgpack", interval_ms: 0.2, time_mode: :wall, flush_s: 0.1)
        Thread.new { loop { Thread.new { spin(1000) }.join } }
        Thread.new { 20.times { Process.wait(fork { Thread.new { burn(2) }.join }); $?.success? or abort "a child failed" } }.join
        Pf2c.stop
      RUBY
      expect(process_count).to eq 21
    end

    it "leaves children alone when asked to" do
      result = record(<<~RUBY, "--no-children")
        #{parts}
        parent_work
        Process.wait(fork { p [Pf2c.running?, timer_count]; child_work })
        system(RbConfig.ruby, "-e", "p defined?(Pf2c) && Pf2c.running?")
      RUBY
      expect(result.output).to eq "[false, 0]\nfalse\n"
      expect(process_count).to eq 1
    end

    it "has a worker that outlives its parent in a converted file too" do
      answer_of(<<~RUBY)
        #{parts}
        reader, writer = IO.pipe
        Pf2c.profile(out: "profile.collapsed") do
          fork { writer.close; reader.read; child_work }
          parent_work
        end
      RUBY
      expect(File.read("profile.collapsed")).to include("parent_work", "child_work")
    end

    it "says so when a worker outlives a profile that has no file" do
      notices = answer_of(<<~RUBY)
        reader, writer = IO.pipe
        started, starting = IO.pipe
        profile = Pf2c.profile { fork { [writer, starting].each(&:close); reader.read }; starting.close; started.read }
        answer profile.stats[:notices]
      RUBY
      expect(notices).to include(/still recording/)
    end

    it "keeps the samples of workers that each start a recording into one file" do
      answer_of(<<~RUBY)
        #{parts}
        Pf2c.start(out: "profile.msgpack", children: false)
        parent_work
        Process.wait(fork { Pf2c.start(out: "profile.msgpack"); child_work })
      RUBY
      expect([stacks.ms("parent_work"), stacks.ms("child_work")]).to all(be > 60)
    end

    it "follows a daemon, and the command says that it goes on", :linux do
      File.mkfifo("gate")
      result = record("#{parts}before_work; Process.daemon(true); File.read('gate'); child_work", "-o", "profile.txt")
      File.write("gate", "")
      eventually { stacks(Dir["profile.txt.*.msgpack"].first).ms("child_work") > 60 }
      expect(File.read("profile.txt")).to include("before_work")
      expect(result.errors).to match(/\Apf2c: .*still recording into .*profile.txt.\d+.msgpack\n\z/)
    end
  end

  describe "that exec" do
    it "saves first, and leaves no timer, pending signal or mask behind" do
      result = record(<<~RUBY, "--interval-ms", "0.05")
        #{parts}
        before_work
        exec "/bin/sh", "-c", "cat /proc/$$/timers; exec grep -E 'Pnd|Blk' /proc/self/status", *Array.new(50_000, "padding")
      RUBY
      expect_quiet_success result
      expect(result.output.split.values_at(1, 3, 5).map(&:hex)).to eq [0, 0, 0]
      expect(stacks.ms("before_work")).to be > 90
    end

    it "leaves one document in an IO after one that fails" do
      answer_of('File.open("out.json", "w") { |out| Pf2c.profile(out:) { exec("/no/such/program") rescue burn(20) } }')
      expect(JSON.parse(File.read("out.json"))).to include("threads")
    end

    it "goes on after one that fails, on the same track" do
      expect_quiet_success record(<<~RUBY)
        #{parts}
        before_work
        begin; Process.exec("/no/such/program"); rescue Errno::ENOENT; last_work; end
      RUBY
      expect([stacks.ms("before_work"), stacks.ms("last_work")]).to all(be > 60)
      expect(tracks.size).to eq 1
    end
  end

  describe "that end", :any_jit do
    { "exit 3" => 3, "exit! 4" => 4, "Process.exit!(5)" => 5, "abort" => 1, "raise 'planned'" => 1,
      "Process.kill('TERM', $$); sleep" => nil }.each do |ending, status|
      it "by #{ending} leaves the profile" do
        result = record("#{parts}Thread.new { loop { spin(1000); sleep 0.001 } }; last_work; #{ending}")
        expect(result.status).to have_attributes(exitstatus: status, termsig: status ? nil : 15)
        expect(stacks.ms("last_work")).to be > 60
      end
    end

    it "by exit! in a thread does so, though the main thread is ready to end first" do
      result = record("at_exit { sleep }; gate = Queue.new; Thread.new { gate << 1; exit!(3) }; gate.pop")
      expect(result.status.exitstatus).to eq 3
    end

    it "without stopping saves, after every at_exit block" do
      answer_of(<<~RUBY)
        #{parts}
        at_exit { last_work }
        Pf2c.start(out: "profile.collapsed")
        ObjectSpace.define_finalizer(KEPT = Object.new, proc { spin(500_000) })
      RUBY
      expect(File.read("profile.collapsed")).to include("last_work")
    end

    it "by SIGKILL, once idle, has its samples and its wait in the file, with their names", :layout do
      source = "#{parts}def hang = Queue.new.pop(timeout: 600)\nlast_work; hang"
      settings = { "PF2C_TIME_MODE" => "wall", "PF2C_FLUSH_S" => "0.1" }
      pid = spawn(settings, RbConfig.ruby, "-I#{Programs::ROOT}/lib", "-rpf2c/autorun", program_file(source))
      begin
        eventually { File.size?("profile.msgpack") && stacks.ms("Object#hang;Thread::Queue#pop") > 100 }
      ensure
        Process.kill("KILL", pid)
        Process.wait(pid)
      end
      expect(stacks.ms("Object#last_work")).to be > 60
    end
  end

  describe "under autorun", :any_jit do
    it "joins the Ruby programs that inherit it, whatever the format" do
      settings = { "PF2C_OUT" => "out.collapsed", "RUBYOPT" => "-I#{Programs::ROOT}/lib -rpf2c/autorun" }
      expect_quiet_success run_ruby(<<~RUBY, env: settings)
        #{parts}
        (child_work; exit) if ARGV.any?

        parent_work
        system(RbConfig.ruby, __FILE__, "child", chdir: "/")
      RUBY
      expect(File.read("out.collapsed")).to include("parent_work", "child_work")
      expect(Dir.children(".")).to contain_exactly("out.collapsed", "program.rb")
    end

    it "refuses a wrong variable before the program starts" do
      result = run_ruby("puts 'ran'", "-rpf2c/autorun", env: { "PF2C_TIME_MODE" => "wal" })
      expect(result).to have_attributes(output: "", errors: /\Apf2c: [^\n]*PF2C_TIME_MODE[^\n]*\n\z/)
    end
  end

  it "follows Puma in cluster mode, with no hooks", :linux, :once do
    require "net/http"
    File.write("config.ru",
               "require #{Programs::WORK.dump}\ndef serve = burn(20)\nrun ->(_) { serve; [200, {}, [$$.to_s]] }")
    # Now and then a worker hangs as it shuts down, with no profiler too. By this time its samples are in the file.
    File.write("puma.rb", "worker_shutdown_timeout 8")
    puma = [RbConfig.ruby, Gem.bin_path("puma", "puma")] + %w[-C puma.rb -w 2 -b tcp://127.0.0.1:0 config.ru]
    pid = spawn(*Programs::COMMAND, "record", "--quiet", "--", *puma, %i[out err] => "log")
    begin
      port = eventually { File.read("log").then { _1.scan("booted").size == 2 && _1[/127.0.0.1:(\d+)/, 1] } }
      10.times { Net::HTTP.get(URI("http://127.0.0.1:#{port}/")) }
    ensure
      Process.kill("TERM", pid)
      Process.wait(pid)
    end
    expect(stacks.ms("serve")).to be_between(120, 320)
    expect(report("--group-by", "process")).to include("cluster worker")
  end
end
