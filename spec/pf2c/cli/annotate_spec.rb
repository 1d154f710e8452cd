# frozen_string_literal: true

RSpec.describe "pf2c annotate", :tmpdir do
  include ReportCommands

  let!(:file) do
    Dir.mkdir("lib")
    File.write("lib/app.rb", (1..30).map { "\tstep_#{_1}\r\n" }.join)
    SketchedProfile.new(source: File.expand_path("lib/app.rb")) do |sketch|
      sketch.add("main:4;work:20;gsub", 600)
      sketch.add("main:5", 300)
      sketch.add("main:4;compiled:0", 99)
      sketch.add("main:12", 1)
    end.write("a.msgpack")
  end

  it "shows the hot parts only" do
    expect(shown_by("annotate", file)).to end_with(<<~TEXT)
      lib/app.rb: 1,000 ms (100.0%)
      Self ms % Total ms % Line
      99 9.9% 99 9.9% ? an unknown line of compiled
      3 step_3
      699 69.9% 4 step_4
      300 30.0% 300 30.0% 5 step_5
      6 step_6
      7 step_7
      …
      18 step_18
      19 step_19
      600 60.0% 600 60.0% 20 step_20
      21 step_21
      22 step_22
    TEXT
  end

  it "warns when the source has changed, and shows none of it in any report" do
    File.write("lib/app.rb", "secret\n" * 30)
    expect(shown_by("annotate", file)).to include("has changed since", "600 60.0% 20 in work")
    expect([%w[annotate], %w[report], %w[report -f firefox]].map { shown_by(*_1, file) }.join).not_to include("secret")
  end

  it "finds source that has moved" do
    File.rename("lib", "elsewhere")
    expect(shown_by("annotate", file)).to include("was not found")
    expect(shown_by("annotate", "-d", "elsewhere", file)).to include("20 step_20")
    expect(run_command("annotate", "-d", "lib", file)).to refuse_with(1, "lib is not a directory")
  end

  it "does not wait for a FIFO in the place of a file" do
    File.delete("lib/app.rb")
    File.mkfifo("lib/app.rb")
    expect(shown_by("annotate", file)).to include("was not found")
  end

  it "leaves source out on request" do
    [%w[annotate], %w[report], %w[report -f firefox]].each do |command|
      expect(shown_by(*command, file)).to include("step_20")
      expect(shown_by(*command, "--no-source", file)).not_to include("step_")
    end
  end
end
