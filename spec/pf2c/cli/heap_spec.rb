# frozen_string_literal: true

require "json"
require "pf2c/cli/heap"

RSpec.describe "pf2c heap", :tmpdir do
  include ReportCommands

  let(:dump) { File.expand_path("../../fuzz/corpus/heap_dump/named", __dir__) }

  it "shows the holders, and no more rows than it is asked for" do
    expect(shown_by("heap", dump)).to include("Cache::ENTRIES → Hash", "main thread")
    expect(shown_by("heap", "-n", "1", dump)).to include("Cache::ENTRIES → Hash").and(satisfy { !_1["main thread"] })
  end

  it "gives the same holders as JSON" do
    holders = JSON.parse(run_command("heap", "--json", dump).out)["tables"].find { _1["name"] == "holders" }
    expect(holders["rows"]).to include(include("path" => /ENTRIES.*"k\e"/, "retained_bytes" => 4100))
  end

  it "reads a pipe" do
    output, status = Open3.capture2(*ReportCommands::EXECUTABLE, "heap", "-", stdin_data: File.binread(dump))
    expect([output.b, status]).to match([run_command("heap", dump).out.b, be_success])
  end

  it "names the file that is wrong" do
    File.write("cut.json", File.read(dump, 500))
    expect(run_command("heap", dump, "cut.json")).to refuse_with(1, "cut.json: the dump is cut short, in line 5")
    expect(run_command("heap", "cut.json", "absent\e")).to refuse_with(1, "cannot read absent\\e: No such file")
    expect(run_command("heap", ".")).to refuse_with(1, "cannot read .: Is a directory")
  end

  it "takes one dump or two" do
    expect(run_command("heap")).to refuse_with(2, "name a heap dump to read, or two to compare")
    expect(run_command("heap", dump, dump, dump)).to refuse_with(2, "or two to compare")
  end

  context "with progress" do
    let(:progress) { instance_double(Pf2c.const_get(:CLI)::Progress) }

    before do
      allow(Pf2c.const_get(:CLI)::Progress).to receive(:new).and_return(progress)
      allow(progress).to receive(:during).and_yield
    end

    it "counts up through the reading and the analysis" do
      shares = []
      allow(progress).to receive(:show) { shares << _1 }
      shown_by("heap", dump)
      expect(shares).to eq(shares.sort).and start_with(0).and end_with(be_between(0.9, 1))
    end

    it "ends at Ctrl-C during either" do
      [0, 0.8].each do |from|
        allow(progress).to receive(:show) { raise Interrupt if _1 >= from }
        expect(run_command("heap", dump)).to have_attributes(status: 130, out: "", err: "")
      end
    end
  end
end
