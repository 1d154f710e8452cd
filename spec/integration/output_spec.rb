# frozen_string_literal: true

require "socket"

RSpec.describe "writing a profile", :aggregate_failures, :any_ruby, :programs, :tmpdir do
  describe "to a reader that has stalled" do
    def filled(io)
      nil until io.write_nonblock("x" * 4096, exception: false) == :wait_writable
      io
    end

    # What comes out of the block when `error` is sent to it while it waits.
    def interrupting(error)
      thread = Thread.new do
        yield
      rescue StandardError => e
        e
      end
      eventually { thread.stop? && thread.backtrace.to_a.grep(%r{pf2c/output/.*(wait_writable|sleep|syswrite)}).any? }
      thread.raise(error)
      thread.join(60)&.value
    end

    it "lets any exception through as it was raised, for a pipe, a socket and a FIFO" do
      File.mkfifo("fifo")
      ends = [IO.pipe, UNIXSocket.pair]
      profile = Pf2c.profile { nil }
      [*ends.map { filled(_1.last) }, "fifo", "/dev/fd/#{ends[0][1].fileno}"].each do |out|
        [RuntimeError.new, IOError.new, Errno::EPIPE.new].each do |error|
          expect(interrupting(error) { Pf2c.profile(out:) { nil } }).to equal(error)
          expect(interrupting(error) { profile.write(out) }).to equal(error)
        end
      end
      expect(Pf2c).not_to be_running
    ensure
      ends.flatten.each(&:close)
    end

    it "does so in every format" do
      IO.pipe do |_reader, writer|
        filled(writer)
        profile = Pf2c.profile(time_mode: :wall) { sleep 0.02 }
        error = RuntimeError.new
        expect(Pf2c.const_get(:Formats)::NAMES.map { |format| interrupting(error) { profile.write(writer, format:) } })
          .to all(equal(error))
      end
    end

    it "honours the IO's own timeout" do
      IO.pipe do |_reader, writer|
        filled(writer).timeout = 0.01
        expect { Pf2c.profile(out: writer) { nil } }.to raise_error(Pf2c::WriteError, /timed out/)
      end
    end

    { "at the stop" => "Pf2c.stop", "at exit" => "exit", "before exit!" => "exit!" }.each do |moment, ending|
      it "ends at SIGTERM #{moment}" do
        program = program_file("require 'io/nonblock'; $stdout.nonblock = false\n" \
                               "Pf2c.start(out: $stdout, format: :html); #{ending}")
        IO.popen([RbConfig.ruby, "-I#{Programs::ROOT}/lib", "-rpf2c", program]) do |output|
          output.wait_readable
          Process.kill("TERM", output.pid)
          expect(Process.detach(output.pid).join(60)&.value).to have_attributes(termsig: 15)
        end
      end
    end
  end

  it "keeps the spool and the old file, and leaves no temporary one, when it is interrupted" do
    File.write("a.html", "old")
    answer_of(<<~RUBY)
      def work = burn(50)
      Pf2c.start(out: "a.html", interval_ms: 1)
      work
      trace = TracePoint.new(:c_call) { Thread.current.raise("mine") if _1.method_id == :syswrite }
      trace.enable { Pf2c.stop } rescue $!.instance_of?(RuntimeError) or raise
    RUBY
    expect(Dir.children(".")).to contain_exactly("a.html", "program.rb", /\Aa\.html\.\d+\.msgpack\z/)
    expect([File.read("a.html"), stacks(Dir["*.msgpack"].first).ms("work")]).to match ["old", be > 25]
  end

  it "raises WriteError past ulimit -f, on any thread, and leaves SIGXFSZ as it was" do
    *messages, signal = answer_of(<<~RUBY)
      def failure
        yield
      rescue Pf2c::WriteError => e
        e.message
      end
      Process.setrlimit(:FSIZE, 50_000)
      profile = Pf2c.profile {}
      writes = [-> { Pf2c.profile(out: "a.html") {} }, -> { profile.write("b.html") },
                -> { File.open("c.html", "w") { profile.write(_1) } }]
      messages = writes.map { failure(&_1) } + writes.map { |write| Thread.new { failure(&write) } }.map(&:value)
      answer [*messages, trap("XFSZ", "DEFAULT")]
    RUBY
    expect(messages).to all(match(/\Acannot write \S*[abc]\.html: File too large/))
    expect(messages.first).to match(/the recording is in \S*a\.html\.\d+\.msgpack\z/)
    expect(signal).to eq "SYSTEM_DEFAULT"
    expect(Dir.children(".")).to contain_exactly("c.html", "program.rb", /\Aa\.html\.\d+\.msgpack\z/)
  end

  %w[before after].each do |order|
    it "goes to the real disk under FakeFS, when that is switched on #{order} pf2c loads", :rubygems do
      result = run_ruby(<<~RUBY)
        require "fakefs/safe"
        #{["FakeFS.activate!(io_mocks: true)", 'require "pf2c"'].rotate(order == "before" ? 0 : 1).join("; ")}
        %w[a.html b.msgpack].each { |out| Pf2c.profile(out:) {} }
        Pf2c::Profile.load("b.msgpack").write("c.txt")
        Pf2c.profile(out: "files", rotate_s: 86_400) {}
        Pf2c.start(out: "at_exit.json")
      RUBY
      expect(result).to have_attributes(errors: "", status: be_success)
      expect(Dir["**/*.*"].select { File.size?(_1) })
        .to contain_exactly("a.html", "b.msgpack", "c.txt", "at_exit.json", "program.rb", /\Afiles/)
    end
  end
end
