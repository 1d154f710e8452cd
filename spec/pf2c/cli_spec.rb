# frozen_string_literal: true

require "open3"

RSpec.describe "the pf2c command", :tmpdir do
  include ReportCommands

  let(:file) { SketchedProfile.new { _1.add("main:1", 5) }.write("a.msgpack") }

  it "prints its version and its help" do
    expect(shown_by("version")).to eq("pf2c #{Pf2c::VERSION}\n")
    expect(shown_by("--help")).to include("report", "annotate", "diff")
    expect(shown_by("help", "diff")).to include("--fail-over")
    expect(run_command).to have_attributes(status: 2, err: /Usage/)
  end

  it "answers wrong usage with one line and the nearest name" do
    expect(run_command("reprot")).to refuse_with(2, "did you mean report?")
    expect(run_command(file)).to refuse_with(2, "run pf2c report a.msgpack")
    expect(run_command("report", "--fromat", "text")).to refuse_with(2, "--fromat; did you mean --format or --from?")
    expect(run_command("report", "-f", "firefx", file)).to refuse_with(2, "did you mean firefox?")
    expect(run_command("\xff\e[2J")).to refuse_with(2, '\xFF\e[2J')
  end

  it "ends quietly on Ctrl-C" do
    out = StringIO.new(+"")
    out.define_singleton_method(:write) { |*| raise Interrupt }
    expect(run_command("report", file, out:)).to have_attributes(status: 130, err: "")
  end

  it "ends quietly on a closed pipe" do
    reader, writer = IO.pipe
    reader.close
    Process.wait(spawn(*ReportCommands::EXECUTABLE, "report", file, out: writer, err: "err"))
    writer.close
    expect([Process.last_status.exitstatus, File.read("err")]).to eq([0, ""])
  end

  it "names a full disk" do
    Process.wait(spawn(*ReportCommands::EXECUTABLE, "report", file, out: "/dev/full", err: "err"))
    expect([Process.last_status.exitstatus, File.read("err")]).to match([1, /\Apf2c: .*No space left on device\n\z/])
  end

  it "reads standard input, and takes the format from the name of a redirect" do
    system(*ReportCommands::EXECUTABLE, "report", "-", in: file, out: "out.folded", exception: true)
    expect(File.read("out.folded")).to eq("main 5000\n")
  end

  describe "progress" do
    let(:terminal) { StringIO.new(+"").tap { _1.define_singleton_method(:tty?) { true } } }

    def shown_on(io, seconds)
      require "pf2c/cli/progress"
      stub_const("ENV", ENV.to_h.merge("TERM" => "xterm"))
      progress = Pf2c.const_get(:CLI)::Progress.new(io, clock: [0, seconds].each.method(:next))
      progress.during("Reading") { progress.show(0.5) }
      io.string
    end

    it "shows on a terminal once work is long, and is then erased" do
      expect(shown_on(terminal, 0.1)).to eq("")
      expect(shown_on(StringIO.new(+""), 5)).to eq("")
      expect(shown_on(terminal, 5)).to end_with("Reading: 50%\r\e[K")
    end
  end
end
