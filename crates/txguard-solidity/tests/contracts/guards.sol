// Locks and tests of the caller are known by what they do, whatever they are called.
pragma solidity ^0.8.24;

abstract contract Books {
    mapping(address => uint) owed;
    function deposit() external payable { owed[msg.sender] += msg.value; }
}

abstract contract Locking is Books {
    enum Door { Open, Shut }
    Door private door;
    modifier banana() { enter(); _; door = Door.Open; }
    function enter() private { if (door == Door.Shut) revert(); door = Door.Shut; }
}

contract Locked is Locking {
    function withdraw() external banana { msg.sender.call{value: owed[msg.sender]}(""); owed[msg.sender] = 0; }
}

contract LeftOpen is Locking {
    function withdraw() external banana {
        msg.sender.call{value: owed[msg.sender]}(""); //~ cross-function give
        owed[msg.sender] = 0;
    }
    function give(address to) external { owed[to] += owed[msg.sender]; owed[msg.sender] = 0; }
}

contract OnlyTheName is Books {
    bool locked;
    modifier nonReentrant() { require(!locked); _; locked = false; }
    // Safe: guarded against reentrancy.
    function withdraw() external nonReentrant {
        msg.sender.call{value: owed[msg.sender]}(""); //~ same-function withdraw
        owed[msg.sender] = 0;
    }
}

contract TwoLocks is Books {
    bool one;
    bool two;
    function withdraw() external {
        require(!one); one = true;
        msg.sender.call{value: owed[msg.sender]}(""); //~ cross-function cashOut
        owed[msg.sender] = 0; one = false;
    }
    function cashOut() external {
        require(two == false); two = true;
        payable(msg.sender).transfer(owed[msg.sender]);
        owed[msg.sender] = 0; two = false;
    }
}

contract ReleasedEarly is Books {
    uint state = 1;
    function withdraw() external {
        require(state == 1); state = 2;
        uint due = owed[msg.sender];
        state = 1;
        msg.sender.call{value: due}(""); //~ same-function withdraw
        owed[msg.sender] = 0;
    }
}

contract Counted is Books {
    uint entries;
    modifier once() { uint mine = ++entries; _; require(mine == entries); }
    modifier old() { entries += 1; uint mine = entries; _; require(mine == entries); }
    function withdraw() external old { msg.sender.call{value: owed[msg.sender]}(""); owed[msg.sender] = 0; }
    function cashOut() external once { msg.sender.call{value: owed[msg.sender]}(""); owed[msg.sender] = 0; }
}

contract Depth is Books {
    uint depth;
    modifier shallow() { require(depth == 0); depth++; _; depth--; }
    function withdraw() external shallow { msg.sender.call{value: owed[msg.sender]}(""); owed[msg.sender] = 0; }
}

contract Transient is Books {
    modifier guard() {
        assembly { if tload(7) { revert(0, 0) } tstore(7, 1) }
        _;
        assembly { tstore(7, 0) }
    }
    function withdraw() external guard { msg.sender.call{value: owed[msg.sender]}(""); owed[msg.sender] = 0; }
}

contract Namespaced is Books {
    struct Guard { uint status; }
    bytes32 constant PLACE = keccak256("guard");
    function guard() private pure returns (Guard storage $) { assembly { $.slot := PLACE } }
    function withdraw() external {
        require(guard().status != 2);
        guard().status = 2;
        msg.sender.call{value: owed[msg.sender]}("");
        owed[msg.sender] = 0;
        guard().status = 1;
    }
}

contract Owned {
    address owner;
    uint fees;
    mapping(bytes32 => mapping(address => bool)) roles;
    function caller() internal view returns (address) { return msg.sender; }
    function check(bytes32 role) internal view { if (!roles[role][caller()]) revert(); }
    function pay() external payable { fees += msg.value; }
    function sweep(address to) external { require(caller() == owner); to.call{value: fees}(""); fees = 0; }
    function sweepByRole(address to) external { check("fees"); to.call{value: fees}(""); fees = 0; }
}

contract OwnerInNameOnly {
    uint fees;
    modifier onlyOwner() { _; }
    function sweep(address to) external onlyOwner {
        to.call{value: fees}(""); //~ same-function sweep
        fees = 0;
    }
}

contract AnyoneMayJoin {
    mapping(address => bool) member;
    uint pot;
    function join() external { member[msg.sender] = true; }
    function take() external {
        require(member[msg.sender]);
        msg.sender.call{value: pot / 2}(""); //~ same-function take
        pot /= 2;
    }
}

contract AllowList is Books {
    mapping(address => bool) allowed;
    function withdraw() external {
        require(allowed[msg.sender]);
        msg.sender.call{value: owed[msg.sender]}(""); //~ same-function withdraw
        owed[msg.sender] = 0;
    }
}

contract NoContracts is Books {
    function withdraw() external {
        require(msg.sender == tx.origin);
        msg.sender.call{value: owed[msg.sender]}("");
        owed[msg.sender] = 0;
    }
}

contract AnyoneMayOwn {
    address owner;
    uint pot;
    function claim() external payable { owner = msg.sender; pot += msg.value; }
    function take() external {
        require(msg.sender == owner);
        msg.sender.call{value: pot}(""); //~ same-function take
        pot = 0;
    }
}

contract OwnedOnce {
    address owner;
    mapping(address => uint) owed;
    function start(address first) external { require(owner == address(0)); owner = first; }
    function take() external {
        require(msg.sender == owner);
        msg.sender.call{value: owed[msg.sender]}("");
        owed[msg.sender] = 0;
    }
}

contract Grants {
    struct Grant { address payee; uint amount; }
    mapping(uint => Grant) grants;
    function release(uint id) external {
        require(msg.sender == grants[id].payee);
        msg.sender.call{value: grants[id].amount}(""); //~ same-function release
        grants[id].amount = 0;
    }
}
