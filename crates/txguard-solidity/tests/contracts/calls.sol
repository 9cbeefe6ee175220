// Which calls hand over control. A line that ends in `//~ KIND FUNCTION` must have a finding of that
// kind, in which that function is re-entered. No other line may have one.
pragma solidity ^0.8.20;

interface Oracle { function price() external view returns (uint); }
interface Listener { function notify() external; }

contract Plain {
    mapping(address => uint) owed;
    function withdraw() external {
        (bool sent, ) = msg.sender.call{value: owed[msg.sender]}(""); //~ same-function withdraw
        require(sent);
        owed[msg.sender] = 0;
    }
}

contract EffectsFirst {
    mapping(address => uint) owed;
    function withdraw() external {
        uint due = owed[msg.sender];
        owed[msg.sender] = 0;
        (bool sent, ) = msg.sender.call{value: due}("");
        if (!sent) owed[msg.sender] = due;
    }
}

contract Stipends {
    mapping(address => uint) owed;
    function byTransfer() external { payable(msg.sender).transfer(owed[msg.sender]); owed[msg.sender] = 0; }
    function bySend() external { require(payable(msg.sender).send(owed[msg.sender])); owed[msg.sender] = 0; }
    function byLittleGas() external { msg.sender.call{value: owed[msg.sender], gas: 2300}(""); owed[msg.sender] = 0; }
}

contract Views {
    mapping(address => uint) owed;
    function settle(Oracle oracle) external {
        require(owed[msg.sender] > oracle.price());
        address(oracle).staticcall("");
        owed[msg.sender] = 0;
    }
}

contract Typed {
    mapping(address => bool) served;
    function serve(Listener listener) external {
        require(msg.sender != address(0) && !served[msg.sender]);
        try listener.notify() {} catch {} //~ same-function serve
        served[msg.sender] = true;
    }
}

contract InAssembly {
    mapping(address => uint) owed;
    function withdraw() external {
        uint due = owed[msg.sender];
        assembly { if iszero(call(gas(), caller(), due, 0, 0, 0, 0)) { revert(0, 0) } } //~ same-function withdraw
        delete owed[msg.sender];
    }
}

contract OtherBranch {
    mapping(address => uint) owed;
    function act(bool pay) external {
        if (pay) { msg.sender.call{value: owed[msg.sender]}(""); return; }
        owed[msg.sender] = 0;
    }
}

contract Auction {
    address leader;
    uint bid;
    function outbid() external payable {
        require(msg.value > bid);
        leader.call{value: bid}(""); //~ same-function outbid
        (leader, bid) = (msg.sender, msg.value);
    }
}

contract Loops {
    mapping(address => uint) owed;
    uint minted;
    function payAll(address[] calldata all) external {
        for (uint i; i < all.length; i++) {
            uint due = owed[all[i]];
            owed[all[i]] -= due;
            all[i].call{value: due}("");
        }
    }
    function mint(uint count) external {
        require(minted + count <= 100);
        for (uint i; i < count; i++) {
            minted++;
            Listener(msg.sender).notify(); //~ same-function mint
        }
    }
}

contract Delegates {
    address logic;
    uint total;
    function add() external { total += 1; }
    function run() external { logic.delegatecall(""); } //~ delegatecall add
    fallback() external { logic.delegatecall(msg.data); }
}

contract Creates {
    uint total;
    function add() external { total += 1; }
    function make() external { require(total < 5); new Typed().serve(Listener(address(0))); total = 0; }
}
